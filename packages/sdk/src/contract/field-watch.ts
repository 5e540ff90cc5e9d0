import { closest, type FieldPath, formatPath, isObject, type Value } from '@millrace/records';
import type { Batch } from '@millrace/records/batch';
import { lookalike } from '../kit/values/spelling.ts';
import type { ProcessorDefinition } from './definition.ts';

export const ABSENT_FIELD = 'field_not_found';

/** For each path, true once a record has had it. Until then, the nearest path that records do have, or ''. */
export type Sightings = Record<string, true | string>;

export function addSightings(sum: Sightings, more: Sightings): void {
  for (const path in more) if (more[path] === true || !sum[path]) sum[path] = more[path] as true | string;
}

function nearestName(wanted: string, names: string[]): string | undefined {
  if (names.includes(wanted)) return wanted;
  // In a name this short, one other letter makes another word.
  return lookalike(wanted, names) ?? (wanted.length > 3 ? closest(wanted, names) : undefined);
}

function nearestPath(batch: Batch, [first, ...rest]: FieldPath): string {
  const top = nearestName(first, batch.fieldNames());
  if (top === undefined) return '';
  const steps = [top];
  let value: Value | undefined = batch.column([top]).find((it) => it !== undefined);
  for (const step of rest) {
    const name = isObject(value) ? nearestName(step, [...value.keys()]) : undefined;
    if (name === undefined) return '';
    steps.push(name);
    value = (value as Map<string, Value>).get(name);
  }
  return value === undefined ? '' : formatPath(steps);
}

function hasField(batch: Batch, path: FieldPath): boolean {
  // In an expression, a dotted name may also be an attribute's or one field's.
  const names = batch.fieldNames();
  if (batch.attributeNames().includes(path.join('.')) || (path.length > 1 && names.includes(path.join('.'))))
    return true;
  if (!names.includes(path[0])) return false;
  return batch.some((index) => batch.get(index, path) !== undefined);
}

/** Looks for the fields that a processor reads, each only until it has been seen. */
export class FieldWatch {
  private unseen: readonly FieldPath[] | undefined;
  private readonly sightings: Sightings = Object.create(null);

  constructor(
    private readonly definition: ProcessorDefinition,
    private readonly config: unknown,
  ) {}

  look(batch: Batch, sightings: Sightings): void {
    if (batch.size === 0) return;
    this.unseen ??= this.definition.reads?.(this.config, batch) ?? [];
    this.unseen = this.unseen.filter((path) => {
      const name = formatPath(path);
      const isSeen = hasField(batch, path);
      this.sightings[name] = isSeen || this.sightings[name] || nearestPath(batch, path);
      return !isSeen;
    });
    addSightings(sightings, this.sightings);
  }
}

/** The warning that sightings call for. While more records may come, a field may be merely rare, unless misspelt. */
export function absentFields(sightings: Sightings, isUnfinished: boolean): string | undefined {
  const sentences: string[] = [];
  for (const path in sightings) {
    const nearest = sightings[path] as true | string;
    if (nearest === true || (isUnfinished && !lookalike(path, [nearest]))) continue;
    sentences.push(`No record ${isUnfinished ? 'so far has' : 'had'} the field "${path}".`);
    if (nearest) sentences.push(`Did you mean "${nearest}"?`);
  }
  return sentences.join(' ') || undefined;
}
