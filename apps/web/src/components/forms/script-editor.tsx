import {
  autocompletion,
  type Completion,
  type CompletionContext,
  type CompletionResult,
} from '@codemirror/autocomplete';
import { indentLess, indentMore } from '@codemirror/commands';
import { completionPath, javascript, javascriptLanguage, scopeCompletionSource } from '@codemirror/lang-javascript';
import { EditorView, keymap, lineNumbers, tooltips } from '@codemirror/view';
import { type ReactElement, useRef, useState } from 'react';
import { flushSync } from 'react-dom';
import CodeEditor, { type CodeEditorProps, TOOLTIP_LOOKS } from './code-editor.tsx';
import type { WidgetProps } from './form-context.ts';
import type { SampleFields } from './sample-fields.ts';

const IDENTIFIER = /^[\p{L}_$][\p{L}\d_$]*$/u;
const BUILT_INS = { Array, BigInt, Date, JSON, Math, Number, Object, String };
const GIVEN: Completion[] = [
  { label: 'record', detail: 'the record', boost: 2 },
  { label: 'attributes', detail: 'text about the record', boost: 1 },
  { label: 'route', detail: '(name) chooses a relationship', boost: 1 },
  { label: 'console.log', detail: 'prints a line' },
];

const LOOKS = EditorView.theme({
  '.cm-content, .cm-gutter': { minHeight: '144px' },
  '.cm-gutters': { background: 'transparent', color: 'var(--muted)', borderRight: '1px solid var(--border)' },
});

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

interface ScriptEditorProps extends Pick<CodeEditorProps, 'text' | 'control' | 'placeholder'> {
  fields: SampleFields | undefined;
  onChange: WidgetProps['onChange'];
}

export default function ScriptEditor({ text, fields, onChange, ...rest }: ScriptEditorProps): ReactElement {
  const [typed, setTyped] = useState<string>();
  const samples = useRef(fields);
  samples.current = fields;
  const [language] = useState(() => [
    javascript(),
    javascriptLanguage.data.of({ autocomplete: (context: CompletionContext) => complete(context, samples.current) }),
    javascriptLanguage.data.of({ autocomplete: scopeCompletionSource(Object.assign(Object.create(null), BUILT_INS)) }),
    autocompletion({ icons: false }),
    tooltips({ position: 'fixed' }),
    lineNumbers(),
    // Escape and then Tab leaves the editor.
    keymap.of([{ key: 'Tab', run: indentMore, shift: indentLess }]),
    LOOKS,
    TOOLTIP_LOOKS,
  ]);
  return (
    <CodeEditor
      {...rest}
      language={language}
      text={typed ?? text}
      onChange={(code) => {
        // At once, or a quick next keystroke would be overwritten with this text.
        flushSync(() => setTyped(code));
        onChange(code || undefined, true);
      }}
      onBlur={() => {
        if (typed !== undefined) onChange(typed || undefined);
        setTyped(undefined);
      }}
    />
  );
}
