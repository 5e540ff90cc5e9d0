import { type Batch, type Edit, outputOf } from '@millrace/records/layout';

/**
 * What a connection carries. Its relationships' records stay in order in one batch, each once, but for failed ones, which lack
 * the step's edits and so travel apart.
 */
export function carried(
  input: Batch,
  edit: Edit,
  relationships: readonly string[],
): { batch: Batch; failed: boolean }[] {
  const present = relationships.filter((name) => edit.routes.has(name));
  const [first, ...others] = present.filter((name) => name !== 'failure');
  const parts = present.includes('failure') ? [{ batch: outputOf(input, edit, 'failure'), failed: true }] : [];
  if (first === undefined) return parts;
  const batch = outputOf(input, edit, first);
  if (others.length === 0) return [{ batch, failed: false }, ...parts];
  const rows = [first, ...others].flatMap((name) => edit.routes.get(name) ?? []).sort((a, b) => a - b);
  return [{ batch: batch.select(rows.filter((row, at) => row !== rows[at - 1])), failed: false }, ...parts];
}

/** An edit that changes no record. */
export function routesOnly(routes: Edit['routes']): Edit {
  return { fields: new Map(), attributes: new Map(), errors: new Map(), routes };
}
