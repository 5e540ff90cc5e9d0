import { closeBrackets, closeBracketsKeymap } from '@codemirror/autocomplete';
import { defaultKeymap, history, historyKeymap } from '@codemirror/commands';
import { json } from '@codemirror/lang-json';
import { bracketMatching, HighlightStyle, indentOnInput, syntaxHighlighting } from '@codemirror/language';
import { EditorState, type Extension } from '@codemirror/state';
import { EditorView, keymap, placeholder as showPlaceholder } from '@codemirror/view';
import { tags } from '@lezer/highlight';
import { type ReactElement, useLayoutEffect, useRef } from 'react';
import { isViewer } from '../../api/caller.ts';
import { onLeave } from '../../stores/draft/typing.ts';
import type { ControlProps } from '../../ui/index.ts';

const COLOURS = HighlightStyle.define([
  { tag: tags.propertyName, color: 'var(--text)' },
  { tag: tags.string, color: 'var(--ok)' },
  { tag: tags.number, color: 'var(--accent)' },
  { tag: [tags.bool, tags.null], color: 'var(--transform)' },
  { tag: tags.keyword, color: 'var(--transform)' },
  { tag: tags.special(tags.variableName), color: 'var(--source)' },
  { tag: tags.regexp, color: 'var(--ok)' },
  { tag: tags.comment, color: 'var(--muted)', fontStyle: 'italic' },
  { tag: [tags.punctuation, tags.bracket], color: 'var(--muted)' },
]);

export const TOOLTIP_LOOKS = EditorView.theme({
  '.cm-tooltip': { background: 'var(--surface)', border: '1px solid var(--border-strong)', color: 'var(--text)' },
  '.cm-tooltip.cm-tooltip-autocomplete > ul': { font: '12px / 18px var(--mono)' },
  '.cm-tooltip-autocomplete ul li[aria-selected]': { background: 'var(--accent)', color: 'var(--surface)' },
});

export interface CodeEditorProps {
  /** Default: JSON. It is read once. */
  language?: Extension;
  text: string;
  control: ControlProps;
  placeholder?: string;
  onChange: (text: string) => void;
  onBlur: () => void;
}

export default function CodeEditor(props: CodeEditorProps): ReactElement {
  const parent = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(undefined);
  const latest = useRef(props);
  latest.current = props;

  useLayoutEffect(() => {
    const { text, control, placeholder, language = json() } = latest.current;
    const labels = Object.entries(control).filter(([, value]) => typeof value === 'string');
    const editor = new EditorView({
      doc: text,
      parent: parent.current as HTMLElement,
      extensions: [
        language,
        history(),
        closeBrackets(),
        bracketMatching(),
        indentOnInput(),
        syntaxHighlighting(COLOURS),
        placeholder ? showPlaceholder(placeholder) : [],
        keymap.of([...closeBracketsKeymap, ...defaultKeymap, ...historyKeymap]),
        EditorView.lineWrapping,
        EditorState.readOnly.of(isViewer()),
        EditorView.contentAttributes.of({ ...Object.fromEntries(labels), tabindex: '0' }),
        EditorView.domEventHandlers({ blur: onLeave(() => latest.current.onBlur()) }),
        EditorView.updateListener.of(({ docChanged, state }) => {
          if (docChanged && state.doc.toString() !== latest.current.text) latest.current.onChange(state.doc.toString());
        }),
      ],
    });
    view.current = editor;
    return () => editor.destroy();
  }, []);

  useLayoutEffect(() => {
    const doc = view.current?.state.doc;
    if (doc && doc.toString() !== props.text)
      view.current?.dispatch({ changes: { from: 0, to: doc.length, insert: props.text } });
  }, [props.text]);

  return <div ref={parent} className="code-editor" data-invalid={props.control['aria-invalid']} />;
}
