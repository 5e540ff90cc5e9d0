import { distance } from 'fastest-levenshtein';

const LONGEST_NAME = 100;
/** Comparing many wrong names with many known ones would take time that grows with their product. */
const MOST_CANDIDATES = 1000;

const plain = (name: string): string => name.toLowerCase().replace(/[\s_-]/g, '');
const letters = (name: string): string => [...name].sort().join('');

/** The known name that `name` is most likely a slip for. */
export function closest(name: string, known: readonly string[]): string | undefined {
  if (name.length > LONGEST_NAME || known.length > MOST_CANDIDATES) return undefined;
  const typed = plain(name);
  let best: string | undefined;
  let least = Math.max(1, Math.floor(typed.length / 3)) + 1;
  for (const candidate of known) {
    const other = plain(candidate);
    let edits = distance(typed, other);
    // Two swapped letters are one slip, though they take two edits.
    if (edits === 2 && letters(typed) === letters(other)) edits = 1;
    if (edits < least) [best, least] = [candidate, edits];
  }
  return best;
}

export function listOf(names: readonly string[], conjunction: 'and' | 'or'): string {
  return names.length < 2 ? names.join('') : `${names.slice(0, -1).join(', ')} ${conjunction} ${names.at(-1)}`;
}

/** A sentence to follow "there is no such name": the likely slip, else the choices, else `otherwise`. */
export function didYouMean(name: string, known: Iterable<string>, otherwise = ''): string {
  const names = [...known];
  const likely = closest(name, names);
  if (likely !== undefined) return `Did you mean "${likely}"?`;
  if (names.length === 0 || names.length > 15) return otherwise;
  const choices = names.map((choice) => `"${choice}"`);
  return names.length === 1 ? `There is only ${choices[0]}.` : `Choose from ${listOf(choices, 'and')}.`;
}
