import { escapeText, own, referenceTo, soleParameter } from '@millrace/flow';
import { type Json, numberFromText } from '@millrace/records';
import { lazy, type ReactElement, Suspense, useContext } from 'react';
import { humanize } from '../../stores/catalogue.ts';
import { useWorkspace } from '../../stores/workspace.ts';
import { Segments, Select, Switch } from '../../ui/index.ts';
import { useNames } from './connection/use-names.ts';
import { FormContext, fieldsFor, type WidgetProps } from './form-context.ts';
import { LoadingEditor } from './loading-editor.tsx';
import type { SampleFields } from './sample-fields.ts';
import { placeholderOf } from './schema.ts';
import { PasswordBox, SecretBox } from './secret-box.tsx';
import { type Suggestion, TextBox } from './text-box.tsx';

const EDITORS = { code: lazy(() => import('./script-editor.tsx')), sql: lazy(() => import('./sql-editor.tsx')) };

const UNITS: Record<string, Record<string, string>> = {
  duration: { ms: 'milliseconds', s: 'seconds', m: 'minutes', h: 'hours', d: 'days' },
  size: { KB: 'kilobytes', MB: 'megabytes', GB: 'gigabytes' },
};

/** More letters than this do not fit side by side in the inspector. */
const SEGMENT_LETTERS = 38;
const UNSET = 'unset';

export function fieldSuggestions(samples: SampleFields | undefined, text: string): Suggestion[] {
  const wanted = text.toLowerCase().replace(/^\//, '').replaceAll('/', '.');
  const rank = (path: string): number => Number(!path.toLowerCase().startsWith(wanted));
  return (samples?.fields ?? [])
    .filter(({ path }) => path.toLowerCase().includes(wanted) && path !== wanted)
    .sort((a, b) => rank(a.path) - rank(b.path))
    .map(({ path, type, example, values }) => ({
      text: path,
      detail: `${type} · ${example}`,
      aside: `in ${values.length} of ${samples?.records.length}`,
    }));
}

function parameterSuggestions(text: string): Suggestion[] | undefined {
  const [, before, begun = ''] = /^(.*)#\{([^}]*)$/.exec(text) ?? [];
  if (before === undefined) return undefined;
  return Object.entries(useWorkspace.getState().draft.parameters)
    .filter(([name]) => name.startsWith(begun))
    .map(([name, { secret, description }]) => ({
      text: before + referenceTo(name),
      label: name,
      detail: description,
      aside: secret ? 'secret' : 'parameter',
    }));
}

function unitSuggestions(widget: string, text: string): Suggestion[] {
  return /^\d+(\.\d+)?$/.test(text)
    ? Object.entries(UNITS[widget] ?? {}).map(([unit, aside]) => ({ text: text + unit, aside }))
    : [];
}

/** Anything else that is typed as a password is that very text, even with `#{` in it. */
function namesParameter(text: string): boolean {
  return own(useWorkspace.getState().draft.parameters, soleParameter(text) ?? '') !== undefined;
}

export function TextWidget({ schema, value, onChange, control }: WidgetProps): ReactElement {
  const fields = fieldsFor(useContext(FormContext), schema);
  const names = useNames(schema);
  const { widget = '' } = schema;
  const parameter = soleParameter(value);
  const secret = useWorkspace(({ draft }) => parameter !== undefined && own(draft.parameters, parameter)?.secret);
  const placeholder = placeholderOf(schema);
  const text = typeof value === 'string' ? value : '';
  if (parameter && secret) return <SecretBox name={parameter} control={control} onClear={() => onChange(undefined)} />;
  if (widget === 'secret' && !parameter) {
    return (
      <PasswordBox
        {...control}
        placeholder={text ? 'Written in the flow file; type to replace' : placeholder}
        onDone={(typed) => typed && onChange(namesParameter(typed) ? typed : escapeText(typed))}
      />
    );
  }
  if (widget === 'code' || widget === 'sql') {
    const Editor = EDITORS[widget];
    return (
      <Suspense fallback={<LoadingEditor />}>
        <Editor text={text} control={control} placeholder={placeholder} onChange={onChange} />
      </Suspense>
    );
  }
  return (
    <TextBox
      {...control}
      className={['fieldPath', 'filePath', 'uri'].includes(widget) ? 'mono' : ''}
      placeholder={placeholder}
      value={text}
      whole={widget === 'uri'}
      takesFields={widget === 'fieldPath'}
      onFocus={() => names.load(text)}
      suggest={(typed) => {
        const stored = names.matching(typed);
        const others = widget === 'fieldPath' ? fieldSuggestions(fields, typed) : unitSuggestions(widget, typed);
        return (
          parameterSuggestions(typed) ?? [
            ...stored,
            ...others.filter((it) => !stored.some(({ text }) => text === it.text)),
          ]
        );
      }}
      onChange={(typed, typing) => onChange(typed || undefined, typing)}
    />
  );
}

/** What is not a number stays text: it may be a `#{parameter}`, and otherwise validation says so. */
function numberOrText(text: string): Json | undefined {
  if (text.trim() === '') return undefined;
  return /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/.test(text.trim()) ? numberFromText(text.trim()) : text;
}

export function NumberWidget({ schema, value, onChange, control }: WidgetProps): ReactElement {
  return (
    <TextBox
      {...control}
      inputMode="decimal"
      placeholder={placeholderOf(schema)}
      value={String(value ?? '')}
      suggest={(typed) => parameterSuggestions(typed) ?? []}
      onChange={(typed, typing) => onChange(numberOrText(typed), typing)}
    />
  );
}

export function BooleanWidget({ schema, value, onChange, control }: WidgetProps): ReactElement {
  return (
    <Switch
      {...control}
      checked={(value ?? schema.default) === true}
      onCheckedChange={(on) => onChange(on === schema.default ? undefined : on)}
    />
  );
}

export function ChoiceWidget({ schema, value, onChange, control }: WidgetProps): ReactElement {
  const choices = schema.enum ?? [];
  // By index, since a choice may be empty text or a number.
  const options = choices.map((choice, index) => ({
    value: String(index),
    label: schema.labels?.[String(choice)] ?? humanize(String(choice)),
  }));
  if (schema.default === undefined && schema.placeholder) options.unshift({ value: UNSET, label: schema.placeholder });
  const current = value === undefined ? schema.default : value;
  const index = current === undefined ? -1 : choices.indexOf(current);
  const props = {
    ...control,
    options,
    value: index >= 0 ? String(index) : current === undefined && schema.placeholder ? UNSET : undefined,
    onChange: (chosen: string): void => {
      const choice = choices[Number(chosen)];
      onChange(choice === schema.default ? undefined : choice);
    },
  };
  const roomy = options.length <= 3 && options.map(({ label }) => label).join('').length <= SEGMENT_LETTERS;
  if (roomy && (value === undefined || index >= 0)) return <Segments {...props} />;
  return <Select {...props} placeholder={value === undefined ? undefined : String(value)} />;
}
