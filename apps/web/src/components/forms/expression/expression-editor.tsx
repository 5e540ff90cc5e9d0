import { acceptCompletion, autocompletion, type CompletionContext } from '@codemirror/autocomplete';
import { StreamLanguage } from '@codemirror/language';
import { EditorState, type Extension, Prec, StateEffect, StateField } from '@codemirror/state';
import { Decoration, type DecorationSet, EditorView, keymap, tooltips, ViewPlugin } from '@codemirror/view';
import { tags } from '@lezer/highlight';
import { type ReactElement, useEffect, useRef, useState } from 'react';
import { FIELD_DRAG_TYPE } from '../../../stores/field-drag.ts';
import CodeEditor, { type CodeEditorProps, TOOLTIP_LOOKS } from '../code-editor.tsx';
import { asName, asRecordPath, complete, type Vocabulary } from './complete.ts';
import { type ScanState, scan, scanAll } from './scan.ts';

const setErrorColumn = StateEffect.define<number | undefined>();

/** Underlines the word at the error's column, or the last character if the text ends too soon. */
const underline = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update(marks, { effects, docChanged, newDoc }) {
    const effect = effects.find((it) => it.is(setErrorColumn));
    if (!effect) return docChanged ? Decoration.none : marks;
    if (effect.value === undefined || newDoc.length === 0) return Decoration.none;
    const from = Math.min(effect.value, newDoc.length) - 1;
    const length = /^\w+/.exec(newDoc.sliceString(from))?.[0].length ?? 1;
    return Decoration.set(Decoration.mark({ class: 'expression-error' }).range(from, from + length));
  },
  provide: (field) => EditorView.decorations.from(field),
});

function colours(allowsPath: boolean): Extension {
  return StreamLanguage.define<ScanState>({
    startState: () => ({ depth: 0 }),
    token(stream, state) {
      const [length, token] = scan(stream.string.slice(stream.pos), state, allowsPath);
      stream.pos += length;
      return token && `in_${token}`;
    },
    tokenTable: {
      in_brace: tags.punctuation,
      in_punctuation: tags.punctuation,
      in_function: tags.keyword,
      in_name: tags.special(tags.variableName),
      in_string: tags.string,
      in_number: tags.number,
      in_comment: tags.comment,
    },
  });
}

function dropField(event: DragEvent, view: EditorView, allowsPath: boolean): boolean {
  const path = event.dataTransfer?.getData(FIELD_DRAG_TYPE);
  if (!path) return false;
  const from = view.posAtCoords(event) ?? view.state.doc.length;
  const isPath = view.state.doc.length === 0 ? allowsPath : scanAll(view.state.doc.toString(), allowsPath).isPath;
  const insert = isPath ? asRecordPath(path) : `\${${asName(path)}}`;
  view.dispatch({ changes: { from, insert }, selection: { anchor: from + insert.length } });
  view.focus();
  return true;
}

interface ExpressionEditorProps extends Omit<CodeEditorProps, 'language'> {
  vocabulary: Vocabulary;
  errorColumn: number | undefined;
}

export default function ExpressionEditor(props: ExpressionEditorProps): ReactElement {
  const { errorColumn, vocabulary: words, ...rest } = props;
  const vocabulary = useRef(words);
  vocabulary.current = words;
  const { allowsPath } = words;
  const view = useRef<EditorView>(undefined);
  const [language] = useState(() => [
    colours(allowsPath),
    autocompletion({
      icons: false,
      override: [
        ({ state, pos, explicit }: CompletionContext) => complete(state.sliceDoc(0, pos), explicit, vocabulary.current),
      ],
    }),
    tooltips({ position: 'fixed' }),
    TOOLTIP_LOOKS,
    underline,
    // Quotes are not closed for the user: in plain text, a quote is often an apostrophe.
    Prec.high(EditorState.languageData.of(() => [{ closeBrackets: { brackets: ['(', '[', '{'] } }])),
    keymap.of([
      { key: 'Tab', run: acceptCompletion },
      // As in the other fields, Enter commits. Shift+Enter starts a line.
      {
        key: 'Enter',
        run: () => {
          latestBlur.current();
          return true;
        },
      },
    ]),
    EditorView.domEventHandlers({ drop: (event, editor) => dropField(event, editor, allowsPath) }),
    ViewPlugin.define((editor) => {
      view.current = editor;
      return {};
    }),
  ]);
  const latestBlur = useRef(rest.onBlur);
  latestBlur.current = rest.onBlur;
  useEffect(() => view.current?.dispatch({ effects: setErrorColumn.of(errorColumn) }), [errorColumn]);
  return <CodeEditor {...rest} language={language} />;
}
