import type { Locator, Page } from '@playwright/test';

export interface Point {
  x: number;
  y: number;
}

/** A place on screen, as fractions of an element's box. Waits for the element to stop moving. */
export async function pointIn(element: Locator, across = 0.5, down = 0.5): Promise<Point> {
  await element.hover({ trial: true });
  const { x, y, width, height } = (await element.boundingBox())!;
  return { x: x + width * across, y: y + height * down };
}

export async function drag(page: Page, from: Point, to: Point): Promise<void> {
  await page.mouse.move(from.x, from.y);
  await page.mouse.down();
  await page.mouse.move(to.x, to.y, { steps: 12 });
  await page.mouse.up();
}

export function canvasOf(page: Page): Locator {
  return page.getByRole('application', { name: /^Canvas/ });
}

/** Where a wire for this relationship starts. */
export function portOf(node: Locator, relationship = 'success'): Locator {
  return node.locator(`[data-handleid="${relationship}"]`);
}

/** Where a node can be clicked or dragged without meeting a button. */
export function titleOf(node: Locator): Locator {
  return node.locator('strong');
}

export function paletteItem(page: Page, type: string): Locator {
  return page.getByRole('button', { name: `Add ${type}`, exact: true });
}

export function nodeOf(page: Page, id: string): Locator {
  return page.locator(`.react-flow__node[data-id="${id}"]`);
}
