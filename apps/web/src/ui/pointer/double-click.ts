/** Clicking these twice means two steps, or back again. */
const REPEATABLE = '[data-repeats], [role=switch], [role=tab], [aria-pressed], button[aria-expanded]';
const ACTING = 'button, [role=menuitem], [role=option]';
/** A click on one of these may open panels, which move it from under the pointer. */
const MOVING = '.react-flow__node';
const DOUBLE_CLICK = { ms: 500, pixels: 5 };

/** The latest click, if it was on something that acts. */
let acted: MouseEvent | undefined;

/** What the latest click was on, if a double click means something to it. */
let opened: { click: MouseEvent; element: Element } | undefined;

/** The click that this event is the second half of, if the event must not count. */
function firstHalfOf({ target }: Event): MouseEvent | undefined {
  return acted ?? (opened && !opened.element.contains(target as Node) ? opened.click : undefined);
}

/** It would close a dialog that the first click opened. It does not say that it is the second, so this goes by time and place. */
function onPointerDown(event: PointerEvent): void {
  const first = firstHalfOf(event);
  if (!first || event.timeStamp - first.timeStamp > DOUBLE_CLICK.ms) return;
  const distance = Math.hypot(event.clientX - first.clientX, event.clientY - first.clientY);
  if (distance <= DOUBLE_CLICK.pixels) event.stopPropagation();
}

function swallow(event: Event): void {
  event.preventDefault();
  event.stopPropagation();
}

function onMouse(event: MouseEvent): void {
  if (event.detail > 1) {
    if (!firstHalfOf(event)) return;
    swallow(event);
    if (event.type === 'dblclick' && !acted) opened?.element.dispatchEvent(new MouseEvent('dblclick', event));
  } else if (event.type === 'click') {
    const [control, element] = [ACTING, MOVING].map((selector) => (event.target as Element).closest(selector));
    acted = control && !control.matches(REPEATABLE) ? event : undefined;
    opened = element ? { click: event, element } : undefined;
  } else if (event.type === 'mousedown') acted = opened = undefined;
}

function onKey(event: KeyboardEvent): void {
  const control = (event.target as Element).closest(`${ACTING}, input`);
  if (event.repeat && event.key === 'Enter' && control && !control.matches('[data-repeats]')) swallow(event);
}

/**
 * Makes a double click on a button or a menu item one click, and a held Enter one press. It listens on the window,
 * since the second click often lands on whatever the first has put there: another dialog's button, or a row under a menu.
 */
export function actOncePerGesture(): void {
  for (const type of ['mousedown', 'mouseup', 'click', 'dblclick'] as const) addEventListener(type, onMouse, true);
  addEventListener('pointerdown', onPointerDown, true);
  addEventListener('keydown', onKey, true);
}
