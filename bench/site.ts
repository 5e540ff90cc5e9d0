const WORDS = 'water wheel grain flour stone sluice weir shaft gear hopper sack barley rye meal race pond'.split(' ');
const BRANCHES = 8;

const PARAGRAPHS = Array.from({ length: 97 }, (_, at) =>
  Array.from({ length: 70 }, (_, word) => WORDS[(at * 7 + word * word + ((word * at) % 5)) % WORDS.length]).join(' '),
);

export const pathOf = (page: number): string => (page === 0 ? '/' : `/page/${page}`);

/** What a crawler should take from a page. */
export function pageFacts(page: number): { title: string; description: string; paragraphs: string[] } {
  const paragraphs = Array.from({ length: 12 }, (_, at) => PARAGRAPHS[(page + at * 13) % PARAGRAPHS.length] as string);
  return { title: `Page ${page}`, description: `All about number ${page}`, paragraphs };
}

/** About 7 KB, with a menu that all pages share, links to its children, and links across the site. */
export function pageHtml(page: number, count: number): string {
  const { title, description, paragraphs } = pageFacts(page);
  const links = (length: number, target: (at: number) => number): string =>
    Array.from({ length }, (_, at) => target(at))
      .filter((other) => other < count)
      .map((other) => `<li><a href="${pathOf(other)}">Page ${other}</a></li>`)
      .join('');
  return `<!doctype html><html lang="en"><head><meta charset="utf-8"><title>${title}</title>
<meta name="description" content="${description}"></head><body><nav><ul>${links(10, (at) => at)}</ul></nav>
<main>${paragraphs.map((text) => `<p class="text">${text}</p>`).join('\n')}</main>
<aside><ul>${links(BRANCHES, (at) => page * BRANCHES + at + 1)}${links(5, (at) => (page * 7919 + at * 104_729) % count)}</ul></aside>
</body></html>`;
}
