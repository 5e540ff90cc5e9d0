import { isTimeZone } from '@millrace/flow';
import {
  type ConvertOptions,
  convert,
  DATE_ORDERS,
  DECIMAL_MARKS,
  FIELD_TYPES,
  type FieldPath,
  type FieldType,
  PathError,
  parsePath,
  RecordError,
  type Shortcut,
  shortcutFor,
  stringify,
  type Value,
} from '@millrace/records';
import type { Batch, StepBatch } from '@millrace/records/batch';
import { compileFieldPath, type RecordPath, placeOf as stepsTo } from '@millrace/records/languages';
import { z } from 'zod';
import { setting } from '../../contract/settings.ts';
import { Draft } from './draft.ts';
import { columnOf } from './path-access.ts';

export interface TypedField {
  /** As it was written in the setting. */
  name: string;
  path: FieldPath;
  type: FieldType;
  /** Set if the name is a RecordPath that may select several fields, such as `/items[*]/qty`. */
  selection?: RecordPath | undefined;
}

export type Types = 'infer' | TypedField[];

/** A column may be called "No." or "/day", which is no path. */
export function pathOrName(name: string): FieldPath {
  try {
    return parsePath(name);
  } catch (error) {
    if (error instanceof PathError) return [name];
    throw error;
  }
}

function selectionOf(name: string): RecordPath | undefined {
  try {
    const path = compileFieldPath(name);
    return path.kind === 'place' && !path.simple && name !== '/' && name.startsWith('/') ? path : undefined;
  } catch (error) {
    if (error instanceof PathError) return undefined;
    throw error;
  }
}

/** A map of field path to type, or "infer". It may be left out. */
export function typesSetting(
  description = 'Converts fields to integer, number, decimal, boolean, date, objectId or text. "infer" turns text into numbers and booleans only where nothing is lost.',
) {
  // Not z.record, which would drop a column named __proto__.
  const schema = z.unknown().transform((given, context): Types => {
    if (given === 'infer') return given;
    if (typeof given !== 'object' || given === null || Array.isArray(given)) {
      context.addIssue('Give "infer", or a type for each field, such as {"price": "decimal"}.');
      return z.NEVER;
    }
    return Object.entries(given).map(([name, type]) => {
      if (!FIELD_TYPES.includes(type)) {
        const message = `${JSON.stringify(type)} is not a type. Choose from ${FIELD_TYPES.join(', ')}.`;
        context.addIssue({ code: 'custom', path: [name], message });
      }
      return { name, path: pathOrName(name), type, selection: selectionOf(name) };
    });
  });
  const anyOf = [{ const: 'infer' }, { type: 'object', additionalProperties: { type: 'string', enum: FIELD_TYPES } }];
  return setting(schema.optional().meta({ anyOf }), 'Types', description, { widget: 'types', keyTitle: 'Field' });
}

const FOR_TYPES = { advanced: true, showWith: 'types' };

/** The settings that a failed conversion's message may ask for. Spread them into any config that has `types`. */
export function conversionSettings() {
  return {
    decimalMark: setting(
      z.enum(DECIMAL_MARKS).optional(),
      'Decimal mark',
      'For text that is converted to numbers. Left unset, both marks work, and a value such as 1,234 fails as ambiguous.',
      {
        ...FOR_TYPES,
        placeholder: 'Told from each value',
        labels: { '.': 'Point (1,234.5)', ',': 'Comma (1.234,5)' },
      },
    ),
    dateOrder: setting(
      z.enum(DATE_ORDERS).optional(),
      'Date order',
      'For text that is converted to dates. Left unset, a value such as 01/02/2024 fails as ambiguous.',
      {
        ...FOR_TYPES,
        placeholder: 'Told from each value',
        labels: { dmy: 'Day, month, year', mdy: 'Month, day, year', ymd: 'Year, month, day' },
      },
    ),
    timeZone: setting(
      z.string().refine(isTimeZone, 'Give a time zone such as Europe/Paris or UTC.').optional(),
      'Time zone',
      'The zone of dates and times that name none, such as Europe/Paris.',
      { ...FOR_TYPES, placeholder: 'UTC' },
    ),
  };
}

const DECIMAL_COMMA = /\d,(\d\d?|\d{4,})\D{0,6}$/;

/** A column's name may have dots in it. */
function pathIn(names: ReadonlySet<string>, { name, path }: Pick<TypedField, 'name' | 'path'>): FieldPath {
  return names.has(name) ? [name] : path;
}

/** Converts the fields that `types` names. A value that does not fit fails its record; an absent field stays absent. */
export function applyTypes(
  batch: StepBatch,
  types: Types | undefined,
  { decimalMark, dateOrder, timeZone, doubtsPoint }: ConvertOptions = {},
  placeOf?: (index: number) => string | undefined,
): void {
  if (types === undefined) return;
  const names = new Set(batch.fieldNames());
  const fields =
    types === 'infer' ? Array.from(names, (name) => ({ name, path: [name] as const, type: 'infer' as const })) : types;
  for (const field of fields) {
    const path = pathIn(names, field);
    const selection = 'selection' in field ? field.selection : undefined;
    const hasCommas = (): boolean =>
      (selection ? columnOf(batch, selection).flat() : batch.column(path)).some(
        (it) => typeof it === 'string' && DECIMAL_COMMA.test(it),
      );
    let options: ConvertOptions | undefined;
    const converted = (value: Value): Value => {
      options ??= { decimalMark, dateOrder, timeZone, doubtsPoint: doubtsPoint || (!decimalMark && hasCommas()) };
      return convert(value, field.type, options);
    };
    const orFail = (index: number, work: () => void): void => {
      try {
        work();
      } catch (error) {
        if (!(error instanceof RecordError)) throw error;
        const place = placeOf?.(index);
        batch.fail(index, error.code, `${place ? `${place}, field ` : ''}${field.name}: ${error.message}`);
      }
    };
    const raw = !selection && path.length === 1 ? batch.rawTexts(path[0]) : undefined;
    if (raw) {
      convertAsRead(batch, raw, path[0], shortcutFor(field.type, { decimalMark, timeZone }), converted, orFail);
      continue;
    }
    batch.each((index) =>
      orFail(index, () => {
        if (selection) {
          const draft = new Draft(batch, index);
          for (const found of selection.select(batch, index)) {
            if (found.value !== undefined) draft.set(stepsTo(found), converted(found.value));
          }
          return draft.save();
        }
        const value = batch.get(index, path);
        const result = value === undefined ? value : converted(value);
        if (result !== undefined && result !== value) batch.set(index, path, result);
      }),
    );
  }
}

/** Converts a top-level field that no step has changed. */
function convertAsRead(
  batch: StepBatch,
  raw: (string | undefined)[],
  name: string,
  shortcut: Shortcut,
  converted: (value: Value) => Value,
  orFail: (index: number, work: () => void) => void,
): void {
  /** Columns repeat their values. Empty text stands for one that stays as it is. */
  const known = new Map<string, string>();
  const cells = raw.map((json, index) => {
    if (json === undefined) return undefined;
    const cell = shortcut(json) ?? known.get(json);
    if (cell !== undefined) return cell;
    orFail(index, () => {
      const value = batch.get(index, [name]) as Value;
      const result = converted(value);
      known.set(json, result === value ? '' : stringify(result));
    });
    return known.get(json);
  });
  for (let index = 0; index < cells.length; index++)
    if (cells[index]) batch.setText(index, name, cells[index] as string);
}

/** The paths of the fields that `types` names, in records such as these. */
export function typedPaths(records: Batch, types: Types | undefined): FieldPath[] {
  if (!Array.isArray(types)) return [];
  const names = new Set(records.fieldNames());
  return types.map((field) => pathIn(names, field));
}
