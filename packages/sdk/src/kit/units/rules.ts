import type { FieldPath, Value, ValueObject } from '@millrace/records';
import { RecordError } from '@millrace/records';
import type { Batch, StepBatch } from '@millrace/records/batch';
import { z } from 'zod';
import { setting } from '../../index.ts';
import { deepMerge } from '../values/deep-merge.ts';
import { SUGARCUBE } from './sugarcube.ts';

/** How records are known, and how two versions of one become one. */
export interface Rules {
  key: FieldPath[];
  /** Top-level fields that belong to a store, and that no record takes from it or brings to it. */
  internal: string[];
  /** A value for each field of the key. Undefined if the record has no identity. */
  keyOf(batch: Batch, index: number): Value[] | undefined;
  /** `over` wins. Neither is changed. */
  merge(under: ValueObject, over: ValueObject): ValueObject;
  /** What `merge` makes of one top-level field of `over`. A single value replaces anything but a list. */
  mergeField(name: string, under: Value | undefined, over: Value): Value;
  /** For a field whose lists are united: the member whose text identifies an item. New items go last. */
  itemKey?(name: string): string | undefined;
}

export interface Keyed {
  preset?: 'sugarcube' | undefined;
  key?: FieldPath[] | undefined;
}

export function presetSetting(description: string) {
  return setting(z.enum(['sugarcube']).optional(), 'Preset', description, {
    labels: { sugarcube: 'Sugarcube units' },
    placeholder: 'None',
  });
}

/** For `superRefine`: a preset brings its own key. */
export function noKeyBesidePreset({ preset, key }: Keyed, context: z.RefinementCtx): void {
  if (preset && key?.length)
    context.addIssue({ code: 'custom', path: ['key'], message: 'The preset has its own key. Remove one of them.' });
}

/** For `superRefine`, where there must be a key. */
export function keyOrPreset(config: Keyed, context: z.RefinementCtx): void {
  noKeyBesidePreset(config, context);
  if (!config.preset && !config.key?.length)
    context.addIssue({
      code: 'custom',
      path: ['key'],
      message: 'Name the fields that identify a record, or choose a preset.',
    });
}

export function rulesOf({ preset, key = [] }: Keyed): Rules {
  if (preset) return SUGARCUBE;
  return {
    key,
    internal: [],
    keyOf(batch, index) {
      const values = key.map((path) => batch.get(index, path));
      const isLacking = values.some((value) => value === undefined || value === null);
      return isLacking || values.every((value) => value === '') ? undefined : (values as Value[]);
    },
    merge: (under, over) => deepMerge(under, over) as ValueObject,
    mergeField: (_, under, over) => deepMerge(under, over),
  };
}

export function withoutInternal(stored: ValueObject, { internal }: Pick<Rules, 'internal'>): ValueObject {
  return internal.some((name) => stored.has(name))
    ? new Map([...stored].filter(([name]) => !internal.includes(name)))
    : stored;
}

/** Several stored copies of a record as one. The first is the one that was kept up to date, so it wins. */
export function folded([first, ...others]: [ValueObject, ...ValueObject[]], rules: Rules): ValueObject {
  return others.reduce((record, other) => rules.merge(rules.merge(record, other), record), first);
}

function setKey(batch: StepBatch, rules: Rules, index: number): void {
  const key = rules.keyOf(batch, index);
  if (!key) {
    const message =
      'The unit has no identity: it has no id hash of its own, and none of its id fields. Name them in Identify.';
    throw new RecordError('no_identity', message);
  }
  rules.key.forEach((path, at) => {
    if (batch.get(index, path) !== key[at]) batch.set(index, path, key[at] as Value);
  });
}

/** Readies a preset's records for a store: drops the internal fields, sets the key, and fails those that have none. */
export function readyToStore(batch: StepBatch, rules: Rules): void {
  batch.each(setKey.bind(undefined, batch, rules));
  const names = batch.fieldNames();
  for (const name of rules.internal) if (names.includes(name)) batch.removeAll([name]);
}
