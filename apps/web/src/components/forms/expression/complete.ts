import { type Completion, type CompletionResult, snippetCompletion } from '@codemirror/autocomplete';
import type { Flow } from '@millrace/flow';
import type { FunctionReferences } from '@millrace/flow/api';
import { parsePath } from '@millrace/records';
import type { SampleFields } from '../sample-fields.ts';
import { scanAll } from './scan.ts';

export interface Vocabulary {
  allowsPath: boolean;
  /** A field is being set, so `field.value` means something. */
  hasTarget: boolean;
  parameters: Flow['parameters'];
  samples: SampleFields | undefined;
  functions: FunctionReferences | undefined;
}

const quoted = (name: string, plain: RegExp): string =>
  plain.test(name) ? name : `'${name.replace(/['\\]/g, '\\$&')}'`;

/** A field as `${...}` names it. */
export function asName(path: string): string {
  return quoted(parsePath(path).join('.'), /^[^\s$|{}()[\],:;/*'"#]+$/);
}

export function asRecordPath(path: string): string {
  const step = (name: string, at: number): string =>
    at > 0 && /^\d+$/.test(name) ? `[${name}]` : `/${quoted(name, /^[\p{L}\d_.-]+$/u)}`;
  return parsePath(path).map(step).join('');
}

function functionOptions(functions: FunctionReferences['path'] = []): Completion[] {
  return functions.map(({ name, parameters, help }) =>
    snippetCompletion(parameters.length > 0 ? `${name}(\${})` : `${name}()`, {
      label: name,
      detail: `(${parameters.join(', ')})`,
      info: help,
    }),
  );
}

function fieldOptions(samples: SampleFields | undefined, spell: (path: string) => string): Completion[] {
  return (samples?.fields ?? []).map(({ path, type, example }) => ({
    label: spell(path),
    detail: `${type} · ${example}`,
    boost: 2,
  }));
}

function subjectOptions({ samples, functions, hasTarget }: Vocabulary): Completion[] {
  const attributes = new Map(samples?.given.toReversed().flatMap((sample) => Object.entries(sample.attributes ?? {})));
  return [
    ...fieldOptions(samples, asName),
    ...Array.from(attributes, ([label, value]) => ({ label, detail: `attribute · ${value.slice(0, 60)}`, boost: 1 })),
    ...(hasTarget ? [{ label: 'field.value', detail: 'the old value', boost: 1 }] : []),
    ...functionOptions(functions?.expression.filter((it) => it.startsExpression)),
  ];
}

/** What may follow the text before the cursor. */
export function complete(before: string, isAskedFor: boolean, vocabulary: Vocabulary): CompletionResult | null {
  const { allowsPath, samples, functions } = vocabulary;
  const { depth, isPath, last } = scanAll(before, allowsPath);
  const offer = (typed: string, options: Completion[]): CompletionResult => ({
    from: before.length - typed.length,
    options,
  });
  const parameter = /#\{([^}]*)$/.exec(before)?.[1];
  if (parameter !== undefined) {
    const parameters = Object.entries(vocabulary.parameters);
    return offer(
      parameter,
      parameters.map(([label, { description }]) => ({ label, detail: description })),
    );
  }
  if (last === 'string' || last === 'comment') return null;
  if (depth > 0) {
    const [, lead, typed = ''] = /(\$\{|:)\s*([^\s${}():,]*)$/.exec(before) ?? [];
    if (lead === ':') return offer(typed, functionOptions(functions?.expression.filter((it) => !it.startsExpression)));
    return lead ? offer(typed, subjectOptions(vocabulary)) : null;
  }
  const typed = /[^\s(),=<>!]*$/.exec(before)?.[0] ?? '';
  if (isPath && typed.startsWith('/')) return offer(typed, fieldOptions(samples, asRecordPath));
  // A first word may well be plain text, so it is completed only on request.
  const isFirstWord = allowsPath && isAskedFor && typed === before;
  if (!isFirstWord && !(isPath && /^[a-z]/i.test(typed))) return null;
  return offer(typed, [...fieldOptions(samples, asRecordPath), ...functionOptions(functions?.path)]);
}
