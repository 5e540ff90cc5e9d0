import { contentsOf, wantedOf } from '../../content.ts';
import { type Conversion, type Converter, ITS_INPUT, passOn, Unconvertible } from '../../conversion.ts';
import type { Part } from '../../part.ts';
import { literally } from '../../patterns.ts';
import { attributeName } from '../../references.ts';
import { contentFor, fromText, inRow, noteLines, piecesBy, splitText } from './text.ts';

const ORIGINAL = { original: ITS_INPUT } as const;

/** A source reads lines for a SplitText, so there is something to split only if another processor needs the whole text. */
export function withWholeTexts(otherwise: Converter): Converter {
  return (part) => {
    if (!contentsOf(part).includes('text')) return otherwise(part);
    contentFor(part);
    part.expect('0', 'Header Line Count');
    part.expect(undefined, 'Header Line Marker Characters');
    part.skip('Line Split Count', 'Maximum Fragment Size', 'Remove Trailing Newlines');
    part.differs('Each line that is not empty becomes a record, and split.index counts from 0.');
    return inRow(piecesBy('[^\\r\\n]+'), 'splits', { outlets: ORIGINAL, discard: ['unmatched'] });
  };
}

export function splitContent(part: Part): Conversion {
  const content = contentFor(part);
  if (content !== 'text' && content !== 'line')
    throw new Unconvertible('It cuts across records or lines, which here come one by one.');
  const given = part.around.references.filled(part.required('Byte Sequence'));
  const bytes = part.choice('Byte Sequence Format') === 'text' ? Buffer.from(given) : Buffer.from(given, 'hex');
  const mark = bytes.toString();
  if (mark === '' || mark.includes('\ufffd')) throw new Unconvertible('It cuts at bytes that are no text.');
  const keeps = part.flag(false, 'Keep Byte Sequence');
  if (keeps) part.expect('trailing', 'Byte Sequence Location');
  else part.skip('Byte Sequence Location');
  const end = `(?:${literally(mark).replaceAll('\n', '\\n').replaceAll('\r', '\\r')}|\\z)`;
  part.differs('Empty pieces are left out, and split.index counts from 0.');
  const steps = [...piecesBy(keeps ? `(?s).*?${end}` : `(?s)(.*?)${end}`), ...fromText(part)];
  return inRow(steps, 'splits', { outlets: ORIGINAL, discard: ['unmatched'] });
}

function checkXml(part: Part): void {
  const content = contentFor(part);
  if (content !== 'text' && content !== 'line' && content !== 'lines')
    throw new Unconvertible('It reads XML, and what it gets is JSON.');
  noteLines(part, content);
}

export function splitXml(part: Part): Conversion {
  const depth = Number(part.choice('Split Depth') ?? 1);
  if (!Number.isInteger(depth) || depth < 1 || depth > 100)
    throw new Unconvertible('Its Split Depth is no usual number.');
  if (wantedOf(part) === 'records' && contentsOf(part).every((it) => it === 'records')) {
    part.differs(
      `The source finds the repeating element. Give it recordElement if that is not the one at depth ${depth}.`,
    );
    return passOn({ split: 'success', ...ORIGINAL });
  }
  checkXml(part);
  part.differs('Its pieces have no XML declaration, and keep their comments.');
  const config = { selectAll: { text: '/*'.repeat(depth + 1) }, markup: true };
  const steps = [{ name: '', type: 'ExtractXml', config }, splitText('A record for each element'), ...fromText(part)];
  return inRow(steps, 'split', { outlets: ORIGINAL, discard: ['unmatched'] });
}

export function evaluateXPath(part: Part): Conversion {
  checkXml(part);
  const isForAttributes = part.choice('Destination') === 'flowfile-attribute';
  const type = part.choice('Return Type') ?? 'auto-detect';
  const isNode = type === 'nodeset' || (type !== 'string' && !isForAttributes);
  if (part.flag(false, 'Allow DTD')) part.differs('It reads no DTD, and a document that defines entities fails.');
  const paths = part.dynamic();
  if (paths.length === 0) return passOn({ matched: [], unmatched: 'success' });
  if (paths.length > 1 && (isNode || !isForAttributes))
    throw new Unconvertible('Each of several paths must select one node. Use ExtractXml, and Route.');
  part.differs("In its paths, a name with no prefix also finds elements in the document's default namespace.");
  if (isNode) part.differs('An element is written as it was, with no XML declaration and no new indentation.');
  // NiFi fails for several nodes, and as text takes the first, or the empty text for none.
  const select = paths.map(([name, path]) => [
    isForAttributes ? attributeName(name) : 'text',
    isNode ? `zero-or-one(${path})` : `string((${path})[1])`,
  ]);
  const config = {
    select: Object.fromEntries(select),
    markup: isNode || undefined,
    into: isForAttributes ? 'attributes' : undefined,
  };
  const steps = [{ name: '', type: 'ExtractXml', config }, ...(isForAttributes ? [] : fromText(part))];
  return inRow(steps, 'matched', { discard: isNode ? [] : ['unmatched'] });
}
