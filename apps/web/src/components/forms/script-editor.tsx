import type { Completion, CompletionContext, CompletionResult } from '@codemirror/autocomplete';
import { completionPath, javascript, javascriptLanguage, scopeCompletionSource } from '@codemirror/lang-javascript';
import type { ReactElement } from 'react';
import { type Language, ProgramEditor, type ProgramProps } from './program-editor.tsx';
import type { SampleFields } from './sample-fields.ts';

const IDENTIFIER = /^[\p{L}_$][\p{L}\d_$]*$/u;
const BUILT_INS = { Array, BigInt, Date, JSON, Math, Number, Object, String };
const GIVEN: Completion[] = [
  { label: 'record', detail: 'the record', boost: 2 },
  { label: 'attributes', detail: 'text about the record', boost: 1 },
  { label: 'route', detail: '(name) chooses a relationship', boost: 1 },
  { label: 'console.log', detail: 'prints a line' },
];

/** What a script is given, and after `record.` the fields of the sample records. */
function complete(context: CompletionContext, samples: SampleFields | undefined): CompletionResult | null {
  const { path, name } = completionPath(context) ?? {};
  if (!path || name === undefined) return null;
  const from = context.pos - name.length;
  if (path.length === 0) return { from, options: GIVEN };
  if (path[0] !== 'record') return null;
  const parent = [...path.slice(1), ''].join('.');
  const options = (samples?.fields ?? [])
    .filter((field) => field.path.startsWith(parent))
    .map(({ path: whole, type, example }) => ({ label: whole.slice(parent.length), detail: `${type} · ${example}` }))
    .filter(({ label }) => IDENTIFIER.test(label));
  return { from, options };
}

const language: Language = (form) => [
  javascript(),
  javascriptLanguage.data.of({ autocomplete: (context: CompletionContext) => complete(context, form().fields) }),
  javascriptLanguage.data.of({ autocomplete: scopeCompletionSource(Object.assign(Object.create(null), BUILT_INS)) }),
];

export default function ScriptEditor(props: ProgramProps): ReactElement {
  return <ProgramEditor {...props} language={language} />;
}
