import type { CompletionContext } from '@codemirror/autocomplete';
import type { ReactElement } from 'react';
import { type Language, ProgramEditor, type ProgramProps } from './program-editor.tsx';
import { completeKeywords, completeNames, DIALECT } from './sql-completion.ts';

const language: Language = (form) => [
  DIALECT,
  DIALECT.language.data.of({
    autocomplete: (context: CompletionContext) => completeNames(context, form().inputs ?? new Map()),
  }),
  DIALECT.language.data.of({ autocomplete: completeKeywords }),
];

export default function SqlEditor(props: ProgramProps): ReactElement {
  return <ProgramEditor {...props} language={language} />;
}
