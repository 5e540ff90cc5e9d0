import { type Conversion, type Converter, newRecord, Unconvertible } from '../conversion.ts';
import { asValue, fieldStep, quoted } from '../expressions.ts';
import type { Part } from '../part.ts';
import { attributeName } from '../references.ts';
import { namesIn } from './sql/queries.ts';

/** Makes a record of these attributes. */
function recordOf(part: Part, names: string[]): Conversion {
  const absent = part.flag(false, 'Null Value') ? '' : ":append('')";
  return newRecord(
    Object.fromEntries(names.map((name) => [fieldStep(name), asValue(`\${${quoted(attributeName(name))}${absent}}`)])),
  );
}

/** Code that leaves the chosen attributes in `chosen`. */
function choosing(part: Part, names: string[], pattern: string | undefined): string[] {
  if (pattern && /\(\?[a-z]|\\[pPQAZz]|[*+?}]\+|&&/.test(pattern))
    throw new Unconvertible("Its regular expression has syntax that is Java's alone.");
  const absent = part.flag(false, 'Null Value') ? 'null' : "''";
  const listed = names.map(
    (name) => `chosen[${JSON.stringify(name)}] = attributes[${JSON.stringify(attributeName(name))}] ?? ${absent};`,
  );
  if (names.length > 0 && !pattern) return ['const chosen = {};', ...listed];
  part.differs(
    "It takes the attributes that records have here, such as file.name, and not NiFi's uuid, path and filename.",
  );
  const test = pattern ? `if (new RegExp(${JSON.stringify(`^(?:${pattern})$`)}).test(name)) ` : '';
  return ['const chosen = {};', ...listed, `for (const name in attributes) ${test}chosen[name] = attributes[name];`];
}

function attributesToJson(part: Part): Conversion {
  const [names, pattern] = [namesIn(part.fixed('Attributes List')), part.fixed('Attributes Regular Expression')];
  const isContent = part.choice('Destination') === 'flowfile-content';
  const isNested = part.choice('JSON Handling Strategy') === 'nested';
  part.skip('Include Core Attributes', 'Pretty Print');
  if (isContent && names.length > 0 && !pattern && !isNested) return recordOf(part, names);
  const nesting =
    'for (const name in chosen) if (/^(\\[.*\\]|\\{.*\\})$/s.test(chosen[name])) chosen[name] = JSON.parse(chosen[name]);';
  const code = [
    ...choosing(part, names, pattern),
    ...(isNested ? [nesting] : []),
    isContent ? 'return chosen;' : 'attributes.JSONAttributes = JSON.stringify(chosen);\nreturn record;',
  ].join('\n');
  return { type: 'Script', config: { code }, discard: ['dropped'] };
}

function attributesToCsv(part: Part): Conversion {
  const names = namesIn(part.fixed('Attribute List'));
  if (
    part.choice('Destination') !== 'flowfile-content' ||
    names.length === 0 ||
    names.some((name) => name.includes('"'))
  )
    throw new Unconvertible('Only a list of attributes that becomes the content can be converted. Use UpdateRecord.');
  part.expect(undefined, 'Attributes Regular Expression');
  if (part.flag(true, 'Include Core Attributes'))
    part.differs("It adds no columns for NiFi's uuid, path and filename.");
  if (!part.flag(false, 'Include Schema')) part.differs('A CSV file gets a header line.');
  return recordOf(part, names);
}

export const attributeRecordConverters: Record<string, Converter> = {
  AttributesToJSON: attributesToJson,
  AttributesToCSV: attributesToCsv,
};
