import { type Conversion, Unconvertible } from '../conversion.ts';
import { asValue, fieldStep, quoted } from '../expressions.ts';
import type { Part } from '../part.ts';
import { attributeName } from '../references.ts';
import { newRecord } from './content.ts';

export function attributesToJson(part: Part): Conversion {
  const names = part
    .fixed('Attributes List')
    ?.split(',')
    .map((name) => name.trim());
  if (part.choice('Destination') !== 'flowfile-content' || !names) {
    throw new Unconvertible('Only a list of attributes that becomes the content can be converted. Use UpdateRecord.');
  }
  part.expect(undefined, 'Attributes Regular Expression');
  part.expect('escaped', 'JSON Handling Strategy');
  part.skip('Include Core Attributes', 'Pretty Print');
  const absent = part.flag(false, 'Null Value') ? '' : ":append('')";
  return newRecord(
    Object.fromEntries(names.map((name) => [fieldStep(name), asValue(`\${${quoted(attributeName(name))}${absent}}`)])),
  );
}
