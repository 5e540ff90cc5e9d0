import {
  type Box,
  boundsOf,
  COLUMN,
  NODE_WIDTH,
  nodeHeight,
  overlap,
  portOffset,
  positionsOf,
  ROW,
} from '@millrace/flow';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { snapToOthers } from './geometry.ts';
import { distanceToRoute, route } from './routing.ts';

const cell = (column: number, row: number): Box => ({
  x: column * COLUMN,
  y: row * ROW,
  width: NODE_WIDTH,
  height: nodeHeight(3),
});

test('on a grid of nodes, a wire joins its ports with square corners and crosses no node', () => {
  const cells = fc.uniqueArray(fc.tuple(fc.nat(5), fc.nat(3)), { selector: String, minLength: 1, maxLength: 14 });
  fc.assert(
    fc.property(cells, fc.nat(), fc.nat(), fc.nat(2), (places, a, b, port) => {
      const boxes = places.map(([column, row]) => cell(column, row));
      const [source, target] = [boxes[a % boxes.length]!, boxes[b % boxes.length]!];
      const way = route(source, port, target, boxes);
      expect(way.points[0]).toEqual({ x: source.x + NODE_WIDTH, y: source.y + portOffset(port) });
      expect(way.points.at(-1)).toEqual({ x: target.x, y: target.y + portOffset(0) });
      expect(distanceToRoute(way, way.middle)).toBe(0);
      for (let index = 1; index < way.points.length; index++) {
        const line = boundsOf(
          way.points.slice(index - 1, index + 1).map((point) => ({ ...point, width: 0, height: 0 })),
        );
        expect(Math.min(line.width, line.height)).toBe(0);
        expect(boxes.filter((box) => overlap(box, line))).toEqual([]);
      }
    }),
    { seed: 3, numRuns: 500 },
  );
});

test('a box snaps to an edge within reach, and otherwise to the fallback', () => {
  const snapped = snapToOthers({ ...cell(0, 0), x: 700, y: 5 }, [cell(0, 0)], 8, { x: 704, y: 16 });
  expect(snapped).toEqual({
    x: 704,
    y: 0,
    guides: [
      [
        { x: 0, y: 0 },
        { x: 704 + NODE_WIDTH, y: 0 },
      ],
    ],
  });
});

test('a flow without positions keeps its main line on one row, whatever its loops and failures', () => {
  const step = { type: 'Step', config: {} };
  const connections = [
    { from: 'read', to: 'alert', relationships: ['failure'] },
    { from: 'read', to: 'send' },
    { from: 'send', to: 'save' },
    { from: 'save', to: 'send', relationships: ['failure'] },
  ];
  const positions = positionsOf({ processors: { alert: step, save: step, send: step, read: step }, connections });
  expect(Object.fromEntries(positions)).toEqual({
    read: { x: 0, y: 0 },
    send: { x: COLUMN, y: 0 },
    save: { x: 2 * COLUMN, y: 0 },
    alert: { x: COLUMN, y: ROW },
  });
});
