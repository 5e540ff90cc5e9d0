import { type Box, boundsOf, type Point } from '@millrace/flow';
import type { Viewport } from '@xyflow/react';
import { currentScene, useCanvas } from './canvas-store.ts';
import { centreOf } from './geometry.ts';
import { isSolid } from './scene.ts';

export const ZOOM = { min: 0.05, far: 0.2, compact: 0.5, readable: 0.75, max: 2 };
const MARGIN = 40;
/** Clears the toolbars that float over the canvas's top and bottom. */
const TOOLBAR_MARGIN = 56;

type Size = Pick<Box, 'width' | 'height'>;

function centredOn({ x, y }: Point, zoom: number, { width, height }: Size): Viewport {
  return { x: Math.round(width / 2 - x * zoom), y: Math.round(height / 2 - y * zoom), zoom };
}

function fitting(size: Size, shapes: Box[] = [...currentScene().shapes.values()]): Viewport & { bounds: Box } {
  const bounds = shapes.length > 0 ? boundsOf(shapes) : { x: 0, y: 0, width: 1, height: 1 };
  const zoom = Math.min(
    1,
    (size.width - 2 * MARGIN) / bounds.width,
    (size.height - 2 * TOOLBAR_MARGIN) / bounds.height,
  );
  return { ...centredOn(centreOf(bounds), Math.max(ZOOM.min, zoom), size), bounds };
}

/** The whole flow if it can be read at that size; otherwise its beginning. */
export function openingView(size: Size): Viewport {
  const all = fitting(size);
  const solid = [...currentScene().shapes.values()].filter(isSolid);
  // Notes around a large flow would otherwise be all that shows.
  const { bounds, ...whole } = all.zoom >= ZOOM.compact || solid.length === 0 ? all : fitting(size, solid);
  if (whole.zoom >= ZOOM.compact) return whole;
  const zoom = ZOOM.readable;
  const y = Math.max(TOOLBAR_MARGIN, (size.height - bounds.height * zoom) / 2);
  const x = Math.max(MARGIN, (size.width - bounds.width * zoom) / 2);
  return { x: x - bounds.x * zoom, y: y - bounds.y * zoom, zoom };
}

function moveView(to: (size: Size, now: Viewport) => Viewport): void {
  // By the next frame, a panel that was opened has taken its room.
  requestAnimationFrame(() => {
    const { view, element } = useCanvas.getState();
    if (!view || !element) return;
    const now = view.getViewport();
    const { x, y, zoom } = to(element.getBoundingClientRect(), now);
    if (x === now.x && y === now.y && zoom === now.zoom) return;
    const near = zoom === now.zoom && Math.hypot(x - now.x, y - now.y) < 1000;
    const duration = near && !matchMedia('(prefers-reduced-motion: reduce)').matches ? 120 : 0;
    void view.setViewport({ x, y, zoom }, { duration, interpolate: 'linear' });
  });
}

export function fitView(): void {
  moveView((size) => fitting(size));
}

/** Pans no further than is needed to show a shape, and `room` to its right. If `readable`, it zooms in from far out. */
export function bringIntoView(key: string, { readable = false, room = 0 } = {}): void {
  moveView((size, now) => {
    const { shapes, hiddenIn } = currentScene();
    const box = shapes.get(hiddenIn.get(key) ?? key);
    if (!box) return now;
    if (readable && now.zoom < ZOOM.compact) return centredOn(centreOf(box), ZOOM.readable, size);
    const shift = (start: number, length: number, limit: number): number =>
      start >= 0 && start + length <= limit
        ? 0
        : Math.max(MARGIN - start, Math.min(0, limit - MARGIN - start - length));
    const x = shift(box.x * now.zoom + now.x, (box.width + room) * now.zoom, size.width);
    const y = shift(box.y * now.zoom + now.y, box.height * now.zoom, size.height);
    const far = Math.abs(x) > size.width / 2 || Math.abs(y) > size.height / 2;
    return far ? centredOn(centreOf(box), now.zoom, size) : { ...now, x: now.x + x, y: now.y + y };
  });
}

export function pointOnCanvas({ clientX, clientY }: { clientX: number; clientY: number }): Point {
  return useCanvas.getState().view?.screenToFlowPosition({ x: clientX, y: clientY }) ?? { x: 0, y: 0 };
}

export function centreOfView(): Point {
  const box = useCanvas.getState().element?.getBoundingClientRect();
  const { x, y } = box ? centreOf(box) : { x: 0, y: 0 };
  return pointOnCanvas({ clientX: x, clientY: y });
}
