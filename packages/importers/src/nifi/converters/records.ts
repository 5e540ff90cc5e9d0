import { fieldsOf, jsonSchemaOf } from '../avro.ts';
import { READER, WRITER } from '../content.ts';
import { type Conversion, type Converter, ITS_INPUT, passOn, Unconvertible } from '../conversion.ts';
import { asValue, fieldStep, recordPathOf } from '../expressions.ts';
import { schemaOf } from '../formats.ts';
import type { Part } from '../part.ts';
import { fieldBehind } from './attributes.ts';

function checkPaths(paths: string[]): void {
  if (paths.some((path) => path.includes('${')))
    throw new Unconvertible('One of its RecordPaths is computed for each FlowFile.');
}

function updateRecord(part: Part): Conversion {
  const takesPaths = /path/.test(part.choice('Replacement Value Strategy') ?? '');
  const entries = part.dynamic();
  checkPaths(entries.flatMap(([target, value]) => (takesPaths ? [target, value] : [target])));
  if (entries.some(([target]) => target.trim() === '/')) {
    throw new Unconvertible('It replaces the whole record. Use Split, Pick or Script.');
  }
  if (!takesPaths)
    part.differs(
      'A value is not converted to the type that the field had: one expression keeps its own type, and the rest is text.',
    );
  const set = Object.fromEntries(entries.map(([target, value]) => [target, takesPaths ? value : asValue(value)]));
  return entries.length > 0 ? { type: 'UpdateRecord', config: { set } } : passOn();
}

function removeRecordField(part: Part): Conversion {
  const fields = part.dynamic().map(([, path]) => path);
  checkPaths(fields);
  return { type: 'Omit', config: { fields } };
}

function splitJson(part: Part): Conversion {
  const path = recordPathOf(part.around.references.filled(part.required('JsonPath Expression')));
  part.skip('Max String Length');
  const outlets = { split: 'success', original: ITS_INPUT } as const;
  // Sources give the items of a list at the top one by one.
  if (path === '') {
    if (/\.\*$/.test(part.required('JsonPath Expression')))
      part.differs('It expects a list. An object is one record, and is not split into its values.');
    return passOn(outlets);
  }
  part.differs('A record that lacks the list is discarded as empty, and does not fail.');
  return { type: 'Split', config: { path, keepParent: false }, outlets, discard: ['empty'] };
}

function forkRecord(part: Part): Conversion {
  const extracts = part.choice('Mode') === 'extract';
  const keepParent = part.flag(false, 'Include Parent Fields') || !extracts;
  const [path, ...others] = part.dynamic().map(([, each]) => each);
  if (!path || others.length > 0) throw new Unconvertible('Split takes one list.');
  checkPaths([path]);
  if (keepParent) part.differs("Each record has one item in the list's place.");
  return {
    type: 'Split',
    config: { path, keepParent },
    outlets: { fork: 'success', original: ITS_INPUT },
    discard: ['empty'],
  };
}

/** What says how many records go in a FlowFile. */
const GROUPING = [
  ...['Records Per Split', 'Line Split Count', 'Maximum Fragment Size', 'Remove Trailing Newlines', 'Output Size'],
  ...['Merge Strategy', 'Correlation Attribute Name', 'Maximum Number of Bins', 'Max Bin Age', 'Attribute Strategy'],
  ...['Minimum Number of Entries', 'Maximum Number of Entries', 'Minimum Group Size', 'Maximum Group Size'],
  ...['Minimum Number of Records', 'Maximum Number of Records', 'Minimum Bin Size', 'Maximum Bin Size'],
  ...['Metadata Strategy', 'Transfer Metadata', 'Bin Termination Check', 'FlowFile Insertion Strategy'],
];

/** Records travel one by one, and only sources and sinks have a format. */
function regroup(part: Part): Conversion {
  const packing = part.choice('Merge Format') ?? 'binary concatenation';
  if (!/^(binary concatenation|avro)$/.test(packing)) throw new Unconvertible('It packs files into an archive.');
  if (part.type.startsWith('Merge'))
    part.differs('Records go on one by one. Use Collect if they must become one record.');
  // A delimiter is reported by its own property.
  part.skip(...GROUPING, 'Merge Format', 'Delimiter Strategy');
  return passOn({ splits: 'success', split: 'success', merged: 'success', original: ITS_INPUT });
}

function convertRecord(part: Part): Conversion {
  const writer = part.service(...WRITER);
  const fields = writer && fieldsOf(schemaOf(writer));
  return fields ? { type: 'Pick', config: { fields: fields.map(({ name }) => fieldStep(name)) } } : passOn();
}

function detectDuplicate(part: Part): Conversion {
  const identifier = part.text('Cache Entry Identifier') ?? '${hash.value}';
  const names = Array.from(identifier.matchAll(/\$\{([^{}]*)\}?/g), ([, name = '']) => name);
  const isOfContent = names.length === 1 && /^(hash\.value|content_[\w-]+)$/.test(names[0] ?? '');
  const key = names.flatMap((name) => fieldBehind(part, name) || []);
  if (!isOfContent && (key.length === 0 || key.length < names.length)) {
    throw new Unconvertible(
      'Its identifier is not made of fields. Use Deduplicate, and give it the fields as its key.',
    );
  }
  part.skip('Distributed Cache Service', 'FlowFile Description');
  part.expect('true', 'Cache The Entry Identifier');
  part.differs("It starts with no keys: those in NiFi's cache are not imported.");
  const config = { key: isOfContent ? undefined : key, scope: 'flow', expiry: part.fixed('Age Off Duration') };
  return { type: 'Deduplicate', config, outlets: { 'non-duplicate': 'unique' } };
}

function deduplicateRecord(part: Part): Conversion {
  const isAcrossFiles = part.choice('Deduplication Strategy') === 'multiple';
  part.skip('Distributed Map Cache client');
  part.skip('Record Hashing Algorithm', 'Filter Type', 'Filter Capacity Hint');
  part.skip('filter-capacity-hint', 'Bloom Filter Certainty');
  part.expect(undefined, 'Cache Identifier');
  const key = part.dynamic().map(([name, value]) => (value.startsWith('/') ? value : name));
  checkPaths(key);
  if (!isAcrossFiles) part.differs('It compares all records of a run, not those of one file.');
  return {
    type: 'Deduplicate',
    config: { key: key.length > 0 ? key : undefined, scope: isAcrossFiles ? 'flow' : undefined },
    outlets: { 'non-duplicate': 'unique', original: ITS_INPUT },
  };
}

function validateRecord(part: Part): Conversion {
  const reader = part.service(...READER);
  const avro = schemaOf(part) ?? (reader && schemaOf(reader));
  if (!fieldsOf(avro)) throw new Unconvertible('Its schema is not in the export. Give ValidateRecord a JSON Schema.');
  part.skip('Maximum Validation Details Length');
  if (!part.flag(true, 'Strict Type Checking')) part.differs('Text that spells a number is no number.');
  return {
    type: 'ValidateRecord',
    config: { schema: jsonSchemaOf(avro, part.flag(true, 'Allow Extra Fields')) },
  };
}

function validateJson(part: Part): Conversion {
  const given = part.required('JSON Schema');
  part.skip('Max String Length');
  part.differs('It checks each record, not a whole list of them.');
  return {
    type: 'ValidateRecord',
    config: /^\s*\{/.test(given) ? { schema: part.json('JSON Schema') } : { schemaFile: given },
  };
}

export const recordConverters: Record<string, Converter> = {
  UpdateRecord: updateRecord,
  RemoveRecordField: removeRecordField,
  SplitJson: splitJson,
  ForkRecord: forkRecord,
  SplitRecord: regroup,
  SplitText: regroup,
  SplitAvro: regroup,
  MergeRecord: regroup,
  MergeContent: regroup,
  ConvertRecord: convertRecord,
  DetectDuplicate: detectDuplicate,
  DeduplicateRecord: deduplicateRecord,
  ValidateRecord: validateRecord,
  ValidateJson: validateJson,
};
