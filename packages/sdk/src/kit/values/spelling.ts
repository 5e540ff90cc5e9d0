/** Equal for names that differ only in letter case, spaces, dashes and underscores. */
export const folded = (name: string): string => name.toLowerCase().replace(/[\s_-]/g, '');

/** Another spelling of the wanted name. */
export function lookalike(wanted: string, names: Iterable<string>): string | undefined {
  return [...names].find((name) => name !== wanted && folded(name) === folded(wanted));
}
