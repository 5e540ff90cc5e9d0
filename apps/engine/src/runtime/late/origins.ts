import { type Arrival, type Batch, parentIds, REMOVED, type StepBatch } from '@millrace/records/layout';
import { childOrigins, ORIGIN_ATTRIBUTE, originOf } from '@millrace/sdk';

/** What a step has made, with each record's origin. One that no record of `input` gave by itself gets `otherwise`. */
export function withOrigins({ batch, parents }: Arrival, input: StepBatch, otherwise: string | undefined): Batch {
  const indexes = new Map(parents && input.rows.map((_, index) => [input.id(index), index]));
  const origins = childOrigins(input.size > 0 ? parentIds(parents) : [], (id) => {
    const index = indexes.get(id);
    return index === undefined ? undefined : originOf(input, index);
  });
  const cells = batch.rows.map((row) => {
    const origin = origins[row] ?? (otherwise && `${otherwise}.${row}`);
    return origin === undefined ? REMOVED : `"${origin}"`;
  });
  const isPlain = !batch.attributes.has(ORIGIN_ATTRIBUTE) && cells.every((cell) => cell === REMOVED);
  return isPlain ? batch : batch.overlaid(new Map(), new Map([[ORIGIN_ATTRIBUTE, cells]]));
}
