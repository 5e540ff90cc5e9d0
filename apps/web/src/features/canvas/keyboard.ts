import { GRID, type Point } from '@millrace/flow';
import type { KeyboardEvent } from 'react';
import { select, useWorkspace } from '../../stores/workspace.ts';
import { nudge } from './arranging.ts';
import { currentScene, selectedKeys, selectionOf } from './canvas-store.ts';
import { centreOf } from './geometry.ts';
import type { Scene, Shape } from './scene.ts';
import { bringIntoView, centreOfView } from './viewport.ts';

const DIRECTIONS: Record<string, Point> = {
  ArrowLeft: { x: -1, y: 0 },
  ArrowRight: { x: 1, y: 0 },
  ArrowUp: { x: 0, y: -1 },
  ArrowDown: { x: 0, y: 1 },
};

/** Left and right follow connections. Where there is none, and up and down, the nearest shape that way is next. */
function neighbour({ shapes, wires }: Scene, key: string | undefined, direction: Point): [string, Shape] | undefined {
  const from = shapes.get(key ?? '');
  const origin = from ? centreOf(from) : centreOfView();
  const linked = new Set(
    wires.flatMap(({ source, target }) =>
      direction.x > 0 && source === key ? target : direction.x < 0 && target === key ? source : [],
    ),
  );
  linked.delete(key ?? '');
  const offsets = [...shapes].map((entry) => {
    const { x, y } = centreOf(entry[1]);
    const ahead = (x - origin.x) * direction.x + (y - origin.y) * direction.y;
    const aside = Math.abs((x - origin.x) * direction.y + (y - origin.y) * direction.x);
    return { entry, ahead, cost: Math.abs(ahead) + 2 * aside };
  });
  const candidates = offsets.filter(({ entry, ahead }) =>
    linked.size > 0 ? linked.has(entry[0]) : !from || ahead > GRID,
  );
  return candidates.sort((a, b) => a.cost - b.cost)[0]?.entry;
}

export function onArrowKey(event: KeyboardEvent): void {
  const direction = DIRECTIONS[event.key];
  if (!direction || event.target !== event.currentTarget || event.altKey || event.metaKey) return;
  event.preventDefault();
  if (event.shiftKey) {
    nudge({ x: direction.x * GRID, y: direction.y * GRID });
    return;
  }
  const next = neighbour(currentScene(), selectedKeys(useWorkspace.getState().selection).at(-1), direction);
  if (!next) return;
  select(selectionOf([next[1]]));
  bringIntoView(next[0]);
}
