import { formatPath } from '@millrace/records';
import { useContext, useState } from 'react';
import { FormContext } from '../form-context.ts';
import type { Schema } from '../schema.ts';
import type { Suggestion } from '../text-box.tsx';
import { fetchColumns, fetchTables, type Part } from './connection.ts';

async function namesFor(part: Part, { suggests, widget }: Schema): Promise<Suggestion[]> {
  if (suggests === 'tables') return (await fetchTables(part)).map(({ name }) => ({ text: name }));
  return (await fetchColumns(part)).map(({ name, type }) => ({
    text: widget === 'fieldPath' ? formatPath([name]) : name,
    aside: type.toLowerCase() || 'column',
  }));
}

/** The tables or columns that a setting suggests. No server is asked until `load`, for when the field is entered. */
export function useNames(schema: Schema): { load: (text: string) => void; matching: (typed: string) => Suggestion[] } {
  const { part } = useContext(FormContext);
  const [loaded, setLoaded] = useState<{ text: string; names: Suggestion[] }>();
  return {
    load(text) {
      if (!part || !schema.suggests) return;
      setLoaded(undefined);
      void namesFor(part, schema).then((names) => setLoaded({ text, names }));
    },
    // Until something is typed, the list is there to choose another.
    matching: (typed) =>
      loaded?.names.filter(({ text }) => typed === loaded.text || text.toLowerCase().includes(typed.toLowerCase())) ??
      [],
  };
}
