import { type Box, overlap, type Point, portOffset } from '@millrace/flow';

const CLEARANCE = 24;
/** Between the lines of two ports of one processor. */
const LANE = 10;
const CORNER = 10;
const PILL_ROOM = 96;

export interface Route {
  /** Corners, joined by level and upright lines. */
  points: Point[];
  /** Where the queue's pill goes. */
  middle: Point;
}

const bottomOf = ({ y, height }: Box): number => y + height;

/** A height at which a line from `left` to `right` passes no box: `y` itself, or the first below it. */
function clearLane(y: number, left: number, right: number, boxes: Box[]): number {
  const between = boxes.filter((box) => box.x < right && box.x + box.width > left);
  for (let lane = y; ; ) {
    const blocker = between.find((box) => overlap(box, { x: left, y: lane - 8, width: right - left, height: 16 }));
    if (!blocker) return lane;
    lane = bottomOf(blocker) + CLEARANCE;
  }
}

/** From a port of `source` to an input of `target`, around any of `boxes` in its way. */
export function route(source: Box, port: number, target: Box, boxes: Box[], input = 0): Route {
  const start = { x: source.x + source.width, y: source.y + portOffset(port) };
  const end = { x: target.x, y: target.y + portOffset(input) };
  const gap = end.x - start.x;
  const around = (lane: number, out: number, back: number): Route => ({
    points: [start, { x: out, y: start.y }, { x: out, y: lane }, { x: back, y: lane }, { x: back, y: end.y }, end],
    middle: { x: (out + back) / 2, y: lane },
  });

  if (gap < CLEARANCE) {
    const [out, back] = [start.x + CLEARANCE + port * LANE, end.x - CLEARANCE - input * LANE];
    const upper = bottomOf(source) < bottomOf(target) ? source : target;
    return around(clearLane(bottomOf(upper) + CLEARANCE, back, out, boxes), out, back);
  }
  // Lower ports turn sooner going down and later going up, so that the lines at one processor do not cross.
  const turn = (y: number): number =>
    start.x +
    Math.min(
      gap - CORNER,
      Math.max(CORNER, Math.min(gap, PILL_ROOM) / 2 - Math.sign(y - start.y) * (port + input) * LANE),
    );
  const lane = gap > 2 * PILL_ROOM ? clearLane(end.y, turn(end.y), end.x - CLEARANCE, boxes) : end.y;
  if (lane !== end.y) return around(lane, turn(lane), end.x - CLEARANCE);
  if (start.y === end.y) return { points: [start, end], middle: { x: start.x + gap / 2, y: end.y } };
  const x = turn(end.y);
  const points = [start, { x, y: start.y }, { x, y: end.y }, end];
  if (end.x - x > PILL_ROOM) return { points, middle: { x: (x + end.x) / 2, y: end.y } };
  const rise = start.y - end.y;
  return { points, middle: { x, y: end.y + Math.sign(rise) * Math.min(Math.abs(rise) / 2, 64) } };
}

/** An SVG path through the points, with rounded corners. */
export function pathThrough(points: Point[]): string {
  return points
    .map((at, index) => {
      const [before, after] = [points[index - 1], points[index + 1]];
      if (!before || !after) return `${before ? 'L' : 'M'}${at.x} ${at.y}`;
      const radius = Math.min(CORNER, ...[before, after].map(({ x, y }) => Math.hypot(x - at.x, y - at.y) / 2));
      const towards = ({ x, y }: Point): string =>
        `${at.x + Math.sign(x - at.x) * radius} ${at.y + Math.sign(y - at.y) * radius}`;
      return `L${towards(before)}Q${at.x} ${at.y} ${towards(after)}`;
    })
    .join('');
}

export function distanceToRoute({ points }: Route, { x, y }: Point): number {
  const outside = (value: number, a: number, b: number): number =>
    Math.max(0, Math.min(a, b) - value, value - Math.max(a, b));
  return Math.min(
    ...points.map((from, index) => {
      const to = points[index + 1] ?? from;
      return Math.hypot(outside(x, from.x, to.x), outside(y, from.y, to.y));
    }),
  );
}
