// Rows for MySQL and SQLite wait as lines with tabs, which are far cheaper to hold and to send than their cells. A cell
// is a value's content, or else a backslash, a letter for its type and its text. The SQLite process runs this as it is.

const OF_TAGGED = {
  N: () => null,
  S: JSON.parse,
  I: BigInt,
  F: Number,
  X: (hex) => Buffer.from(hex, 'hex'),
};

const OF_CONTENT = {
  number: (content) => (content.includes('.') ? Number(content) : BigInt(content)),
  float: Number,
  moment: (content) => (content.endsWith('Z') ? content.slice(0, -1) : content),
};

export const cellOfTagged = (letter, text) => OF_TAGGED[letter](text);

export function taggedCell(cell) {
  if (cell === null) return '\\N';
  if (typeof cell === 'string') return `\\S${JSON.stringify(cell)}`;
  if (typeof cell === 'object') return `\\X${cell.toString('hex')}`;
  return typeof cell === 'bigint' ? `\\I${cell}` : `\\F${Object.is(cell, -0) ? '-0' : cell}`;
}

export function cellsOfLines(lines, contents) {
  const cells = lines
    .toString('utf8', 0, lines.length - 1)
    .replaceAll('\n', '\t')
    .split('\t');
  for (const [column, content] of contents.entries()) {
    const ofContent = OF_CONTENT[content];
    for (let at = column; at < cells.length; at += contents.length) {
      const text = cells[at];
      if (text.startsWith('\\')) cells[at] = cellOfTagged(text[1], text.slice(2));
      else if (ofContent) cells[at] = ofContent(text);
    }
  }
  return cells;
}
