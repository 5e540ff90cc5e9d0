import type { CompletionContext } from '@codemirror/autocomplete';
import type { ReactElement } from 'react';
import { fetchTables } from './connection/connection.ts';
import { type Language, ProgramEditor, type ProgramProps } from './program-editor.tsx';
import { completeKeywords, completeNames, completeStored, DIALECT } from './sql-completion.ts';

const language: Language = (form) => [
  DIALECT,
  DIALECT.language.data.of({
    autocomplete: (context: CompletionContext) => {
      const { part, inputs = new Map() } = form();
      return part
        ? completeStored(context, (columnsOf) => fetchTables(part, columnsOf))
        : completeNames(context, inputs);
    },
  }),
  DIALECT.language.data.of({ autocomplete: completeKeywords }),
];

export default function SqlEditor(props: ProgramProps): ReactElement {
  return <ProgramEditor {...props} language={language} />;
}
