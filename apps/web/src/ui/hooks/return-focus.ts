import { useState } from 'react';

const LAYER = '[role=dialog], [role=menu], [role=listbox]';

/** What last had the focus on the page itself, then what has had it since in dialogs and menus above it. */
let trail: HTMLElement[] = [];

export function followFocus(): void {
  addEventListener('focusin', ({ target }) => {
    if (!(target instanceof HTMLElement)) return;
    // A click on a menu's button opens it without giving the button the focus.
    const button = document.getElementById(target.closest('[role=menu]')?.getAttribute('aria-labelledby') ?? '');
    const focused = button ?? target;
    trail = focused.closest(LAYER) ? [...trail.filter((it) => it.isConnected && it !== focused), focused] : [focused];
  });
}

/** Radix returns the focus to a trigger; our dialogs have none, so it goes back to where it was, or as near as is left. */
export function useReturnFocus(): (event: Event) => void {
  const [openers] = useState(() => trail.toReversed());
  return (event) => {
    event.preventDefault();
    const homes = ['[role=dialog]', '[data-home-focus]', 'main h1'].map((it) =>
      document.querySelector<HTMLElement>(it),
    );
    for (const target of [...openers, ...homes]) {
      if (document.activeElement === document.body) target?.focus({ preventScroll: true });
    }
  };
}
