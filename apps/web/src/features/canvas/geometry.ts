import { type Box, boundsOf, type Point } from '@millrace/flow';

export function centreOf({ x, y, width, height }: Box): Point {
  return { x: x + width / 2, y: y + height / 2 };
}

export interface Snapped extends Point {
  /** From the box to the one that it lines up with. */
  guides: [Point, Point][];
}

/** Lines a box up with the left or top edge of the nearest other box within `reach`. Otherwise it goes to `fallback`. */
export function snapToOthers(box: Box, others: Box[], reach: number, fallback: Point): Snapped {
  const distance = (other: Box): number => Math.hypot(other.x - box.x, other.y - box.y);
  const nearest = (axis: 'x' | 'y'): Box | undefined =>
    others.filter((other) => Math.abs(other[axis] - box[axis]) <= reach).sort((a, b) => distance(a) - distance(b))[0];
  const [column, row] = [nearest('x'), nearest('y')];
  const { x } = column ?? fallback;
  const { y } = row ?? fallback;
  const span = (other: Box): Box => boundsOf([{ ...box, x, y }, other]);
  const guides: [Point, Point][] = [];
  if (column)
    guides.push([
      { x, y: span(column).y },
      { x, y: span(column).y + span(column).height },
    ]);
  if (row)
    guides.push([
      { x: span(row).x, y },
      { x: span(row).x + span(row).width, y },
    ]);
  return { x, y, guides };
}
