import { type Command, isEnabled, useCommands } from '../../stores/commands.ts';

/** A key press, spelled as commands spell their `keys`. */
function spell({ key, ctrlKey, metaKey, altKey, shiftKey }: KeyboardEvent): string {
  const name = key === 'Backspace' ? 'Delete' : key.length === 1 ? key.toUpperCase() : key;
  // Whether "?" or "1" needs Shift depends on the keyboard.
  const shifted = shiftKey && /^[A-Z]/.test(name);
  return [(ctrlKey || metaKey) && 'Mod', altKey && 'Alt', shifted && 'Shift', name].filter(Boolean).join('+');
}

function inScope({ scope = 'canvas' }: Command, target: Element): boolean {
  if (target.closest('[role=dialog], [role=menu], [role=listbox]')) return false;
  if (scope === 'always') return true;
  if (target.closest('input, textarea, [contenteditable=true]')) return false;
  return scope === 'page' || target.matches('[data-panel=canvas]');
}

export function runShortcut(event: KeyboardEvent): void {
  const { target } = event;
  if (event.defaultPrevented || !event.key || !(target instanceof Element)) return;
  const keys = spell(event);
  const matching = useCommands
    .getState()
    .commands.filter((offered) => offered.keys === keys && inScope(offered, target));
  // The canvas's own meaning of a key comes first.
  const command = matching.find(({ scope }) => scope === undefined) ?? matching[0];
  if (!command || command.native) return;
  event.preventDefault();
  if (isEnabled(command)) command.run();
}

/** The canvas shows its focus ring to those who tab, and not after each shortcut of someone with a mouse. */
export function noteTabbing(event: Event): void {
  const tabbing = event instanceof KeyboardEvent;
  if (!tabbing || event.key === 'Tab' || event.key === 'F6') document.documentElement.dataset.tabbing = String(tabbing);
}
