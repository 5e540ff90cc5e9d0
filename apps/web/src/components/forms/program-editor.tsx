import { autocompletion } from '@codemirror/autocomplete';
import { indentLess, indentMore } from '@codemirror/commands';
import type { Extension } from '@codemirror/state';
import { EditorView, keymap, lineNumbers, tooltips } from '@codemirror/view';
import { type ReactElement, useContext, useRef, useState } from 'react';
import { flushSync } from 'react-dom';
import CodeEditor, { type CodeEditorProps, TOOLTIP_LOOKS } from './code-editor.tsx';
import { FormContext, type FormState, type OnChange } from './form-context.ts';

const LOOKS = EditorView.theme({
  '.cm-content, .cm-gutter': { minHeight: '144px' },
  '.cm-gutters': { background: 'transparent', color: 'var(--muted)', borderRight: '1px solid var(--border)' },
});

export interface ProgramProps extends Pick<CodeEditorProps, 'text' | 'control' | 'placeholder'> {
  onChange: OnChange;
}

/** It is made once, so its completion asks for the form's samples as they are by then. */
export type Language = (form: () => FormState) => Extension;

/** A setting of several lines of code, with line numbers and completion. */
export function ProgramEditor({
  text,
  language,
  onChange,
  ...rest
}: ProgramProps & { language: Language }): ReactElement {
  const [typed, setTyped] = useState<string>();
  const form = useRef<FormState>({ problems: [] });
  form.current = useContext(FormContext);
  const [extensions] = useState(() => [
    language(() => form.current),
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
      language={extensions}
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
