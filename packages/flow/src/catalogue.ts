import type { JsonObject } from '@millrace/records';
import { z } from 'zod';
import type { Flow } from './schema.ts';

/** `text` is a template. `value` and `attribute` may also be a RecordPath, and the latter ends up as text. */
export const YIELDS = ['text', 'value', 'attribute', 'condition'] as const;

/**
 * How the editor shows a setting. These keys sit in the setting's JSON Schema, beside `description` and `default`.
 */
export interface SettingHints {
  title?: string;
  widget?:
    | 'fieldPath'
    | 'filePath'
    | 'secret'
    | 'uri'
    | 'service'
    | 'duration'
    | 'size'
    | 'json'
    | 'types'
    | 'code'
    | 'sql'
    | 'expression';
  /** For the `expression` widget: what is made of the setting for each record. */
  yields?: (typeof YIELDS)[number];
  /** For the `service` widget: the kind of service that fits. */
  needs?: string;
  /** For the `fieldPath` widget: the field is written, so the input need not have it. */
  creates?: boolean;
  /** For the `fieldPath` widget, and for a map's keys: the named input whose field it is. */
  input?: string;
  /** Its text completes from the connection: with the tables, or with the columns of the table that a sibling names. */
  suggests?: 'tables' | 'columns';
  /** For a map: what its keys are called. */
  keyTitle?: string;
  /** What an unset value means, where that is not the `default`. */
  placeholder?: string;
  /** While it is unset, the engine gives its value, under this name. */
  defaultFrom?: string;
  /** Labels for an enum's values. */
  labels?: Record<string, string>;
  advanced?: boolean;
  /** Shown only while each named sibling setting is unset or has one of these values. */
  showWhen?: Record<string, unknown[]>;
  /** Shown only while this sibling setting has a value. */
  showWith?: string;
  /** Shown only while a sibling's text starts in this way, or with a parameter. */
  showFor?: { setting: string; startsWith: string };
  /** While it is unset, its value for `showWhen` follows from how a sibling's text ends, in any letter case. */
  impliedBy?: { setting: string; endings: Record<string, string> };
}

/** The input of a connection that names none, where any name is allowed. */
export const DEFAULT_INPUT = 'records';

/** The attribute that tells a processor with named inputs which one a record came by. */
export const INPUT_ATTRIBUTE = 'input.name';

/** The `defaultFrom` of a MongoDB's URI. */
export const DEFAULT_MONGODB = 'mongodb';

const jsonObject = z.record(z.string(), z.unknown()) as unknown as z.ZodType<JsonObject>;

export const relationshipSchema = z.object({
  name: z.string(),
  description: z.string(),
  /** It exists only while these settings have these values. `true` stands for any value. */
  when: z.record(z.string(), z.union([z.string(), z.literal(true)])).optional(),
});

const exampleSchema = z.object({
  title: z.string(),
  config: jsonObject,
  input: z.array(jsonObject),
  inputs: z.record(z.string(), z.array(jsonObject)).optional(),
  output: z.record(z.string(), z.array(jsonObject)),
});

const described = {
  type: z.string(),
  summary: z.string(),
  /** Markdown. */
  description: z.string(),
  /** A Lucide icon's name, such as `file-input`. */
  icon: z.string(),
  /** JSON Schema, with SettingHints. */
  config: jsonObject,
  /** The settings that say most about it, for a one-line subtitle. */
  keySettings: z.array(z.string()),
  /** Given if its connection can be tested. */
  connection: z
    .object({
      /** The settings that connecting uses. */
      settings: z.array(z.string()),
      /** It connects only while this setting begins in one of these ways. */
      when: z.object({ setting: z.string(), startsWith: z.array(z.string()) }).optional(),
      hasTables: z.boolean(),
    })
    .optional(),
};

export const processorTypeSchema = z.object({
  ...described,
  category: z.enum(['source', 'transform', 'lookup', 'route', 'store']),
  form: z.enum(['source', 'step', 'stateful', 'sink']),
  effects: z.enum(['none', 'reads', 'writes']),
  /** It writes, whatever `effects` says, while one of these settings has one of these values. */
  writesWhen: z.record(z.string(), z.array(z.string())).optional(),
  /** With no input connected it is a source, whatever `form` says. */
  canBeSource: z.boolean().optional(),
  /** The inputs that its connections name, or `any` if they may give any name or none. */
  inputs: z.union([z.array(z.string()), z.literal('any')]).optional(),
  /** What a server keeps for it, such as a "replication slot". */
  subscription: z.string().optional(),
  /** Other words that people search for. */
  keywords: z.array(z.string()),
  relationships: z.array(relationshipSchema),
  /** A setting whose keys, or items, are further relationships. */
  relationshipsFrom: z.string().optional(),
  examples: z.array(exampleSchema),
});

export const serviceTypeSchema = z.object({ ...described, provides: z.string() });

export const catalogueSchema = z.object({
  processors: z.array(processorTypeSchema),
  services: z.array(serviceTypeSchema),
});

export type Relationship = z.infer<typeof relationshipSchema>;
export type ProcessorType = z.infer<typeof processorTypeSchema>;
export type ServiceType = z.infer<typeof serviceTypeSchema>;
export type Catalogue = z.infer<typeof catalogueSchema>;

/** A processor's relationships under its settings, with `failure` last. */
export function relationshipsOf(type: ProcessorType, config: JsonObject): Relationship[] {
  const settings = (type.config.properties ?? {}) as Record<string, JsonObject | undefined>;
  const setting = (name: string) => config[name] ?? settings[name]?.default;
  const named = type.relationshipsFrom ? config[type.relationshipsFrom] : undefined;
  const keys = named && typeof named === 'object' ? Object.keys(named) : [];
  const own = Array.isArray(named)
    ? named.flatMap((name) =>
        name && typeof name === 'string' ? { name, description: `Records sent to "${name}".` } : [],
      )
    : keys.map((name) => ({ name, description: `Records that match "${name}".` }));
  return [
    ...own,
    ...type.relationships.filter(({ when = {} }) =>
      Object.entries(when).every(([key, is]) => (is === true ? setting(key) != null : setting(key) === is)),
    ),
  ];
}

export function isFed({ connections }: Pick<Flow, 'connections'>, id: string): boolean {
  return connections.some(({ to }) => to === id);
}

/** Whether the processor with this id, of this type, is a source where it stands in the flow. */
export function actsAsSource(flow: Pick<Flow, 'connections'>, id: string, type: ProcessorType | undefined): boolean {
  return type?.form === 'source' || (type?.canBeSource === true && !isFed(flow, id));
}

/** Whether a processor changes anything outside the flow under these settings. */
export function writes(type: Pick<ProcessorType, 'effects' | 'writesWhen'> | undefined, config: JsonObject): boolean {
  const cases = Object.entries(type?.writesWhen ?? {});
  return type?.effects === 'writes' || cases.some(([name, values]) => values.some((value) => value === config[name]));
}

/** Whether a relationship may be left unconnected: a sink's `success` ends, and `failure` holds its records. */
export function mayStayOpen(type: Pick<ProcessorType, 'form'>, relationship: string): boolean {
  return relationship === 'failure' || (relationship === 'success' && type.form === 'sink');
}
