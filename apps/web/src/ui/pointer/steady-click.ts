const SLIP_PIXELS = 5;

function onPointerDown(down: PointerEvent): void {
  const control = (down.target as Element).closest('button, input');
  if (
    !control ||
    control === document.activeElement ||
    !document.activeElement?.matches('input, textarea, [contenteditable]')
  )
    return;
  control.setPointerCapture(down.pointerId);
  const onMove = ({ clientX, clientY }: PointerEvent): void => {
    // Dragging away still takes a click back.
    if (Math.hypot(clientX - down.clientX, clientY - down.clientY) > SLIP_PIXELS)
      control.releasePointerCapture(down.pointerId);
  };
  addEventListener('pointermove', onMove, true);
  addEventListener('pointerup', () => removeEventListener('pointermove', onMove, true), { capture: true, once: true });
}

/**
 * Leaving a field can add a message or a secret's box to its form, which moves what was pressed from under the pointer.
 * The click then still goes to that control.
 */
export function keepClicksOnTarget(): void {
  addEventListener('pointerdown', onPointerDown, true);
}
