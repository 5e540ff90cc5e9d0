import { create } from 'zustand';

/** A field has text that the draft gets only when the field is left. Apply must be there to click all the same. */
export const useHeldBack = create<boolean>(() => false);

export function holdBack(isHeld = true): void {
  useHeldBack.setState(isHeld, true);
}

let isCommitting = false;

/** Switching to another window, say to copy the rest of a password, also blurs a field but does not finish it. */
export function onLeave(finish: () => void): () => void {
  return () => {
    if (!isCommitting && !document.hasFocus()) return;
    finish();
    holdBack(false);
  };
}

/** Has the focused input hand over text that it was holding back. */
export function commitTyping(): void {
  const typing = document.activeElement;
  if (!(typing instanceof HTMLElement)) return;
  isCommitting = true;
  if (document.hasFocus()) typing.blur();
  // With the focus in the browser's own controls, such as Reload, the page is told of no blur.
  else
    for (const type of ['blur', 'focusout']) typing.dispatchEvent(new FocusEvent(type, { bubbles: type !== 'blur' }));
  isCommitting = false;
  typing.focus({ preventScroll: true });
}
