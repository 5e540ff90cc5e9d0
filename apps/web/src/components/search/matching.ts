export interface Searchable {
  label: string;
  /** Other names for it. */
  keywords?: string[];
  /** Matched last. */
  detail?: string;
}

const squashed = (text: string): string => text.toLowerCase().replace(/[\s_-]+/g, '');

function scoreOf({ label, keywords = [], detail = '' }: Searchable, query: string): number {
  const wanted = squashed(query);
  const name = squashed(label);
  if (wanted === '') return 1;
  if (name === wanted) return 7;
  if (name.startsWith(wanted)) return 6;
  if (keywords.some((keyword) => squashed(keyword) === wanted)) return 5;
  if (name.includes(wanted)) return 4;
  if (keywords.some((keyword) => squashed(keyword).startsWith(wanted))) return 3;
  const words = query.toLowerCase().split(/\s+/);
  const hasAll = (...texts: string[]): boolean => words.every((word) => texts.join(' ').toLowerCase().includes(word));
  return hasAll(label, ...keywords) ? 2 : hasAll(label, ...keywords, detail) ? 1 : 0;
}

/** What matches, best first: by name, then by synonym, then by description. Letter case and spaces do not count. */
export function bestMatches<Item extends Searchable>(items: Item[], query: string): { item: Item; score: number }[] {
  return items
    .map((item) => ({ item, score: scoreOf(item, query) }))
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score);
}
