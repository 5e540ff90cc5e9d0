import type { Json } from '@millrace/records';
import { type AvroField, cellType, fieldsOf } from './avro.ts';
import { consumersOf, contentsOf, isText, READER, REPLACE_CONTENT, takesJson, WRITER, wantedOf } from './content.ts';
import { type AddedStep, type Step, Unconvertible } from './conversion.ts';
import { fieldStep, recordPathOf } from './expressions.ts';
import { parseLenientJson } from './json-text.ts';
import { OUTSIDE_SERVICE } from './model.ts';
import type { Part } from './part.ts';

const FORMATS: Record<string, RegExp> = {
  json: /^Json(TreeReader|PathReader|RecordSetWriter)$/,
  csv: /^CSV(Reader|RecordSetWriter)$/,
  xml: /^XML(Reader|RecordSetWriter)$/,
  parquet: /^Parquet(Reader|RecordSetWriter)$/,
  avro: /^Avro(Reader|RecordSetWriter)$/,
  xlsx: /^ExcelReader$/,
};
const TAKE_AVRO = /^(SplitAvro|ConvertAvroTo\w+)$/;
const MAKE_AVRO = /^(ExecuteSQL|QueryDatabaseTable|ConvertJSONToAvro)$/;
const MAKE_JSON =
  /^(SplitJson|ConvertAvroToJSON|AttributesToJSON|JoltTransformJSON|FlattenJson|GetMongo|\w*(Query|Search)Elasticsearch)$/;

const SCHEMA_OF_THE_DATA = /^(infer|inherit|embedded|reader|csv-header)/;

export interface Format {
  /** Undefined if only the file can tell. */
  name?: string;
  settings?: Step['config'];
  /** The names of the columns, where the file has no header. */
  columns?: string[];
}

/** Whether the content is text, which a record has in its field `text`. */
export const isTextFormat = (format: string | undefined): boolean => format === 'lines' || format === 'whole';

/** The Avro schema that a reader, a writer or ValidateRecord is given, if the export holds it. */
export function schemaOf(part: Part): Json | undefined {
  const strategy = part.choice('Schema Access Strategy');
  const text = part.settled(part.text('Schema Text') ?? '${avro.schema}');
  const name = part.settled(part.text('Schema Name') ?? '${schema.name}');
  const registry = part.service('Schema Registry');
  const registered = registry?.component.properties.find(({ key }) => key === name);
  const isByName = strategy ? strategy.startsWith('schema-name') : registry !== undefined;
  const given = isByName ? registered && registry?.valueOf(registered) : strategy === 'schema-text-property' && text;
  const schema = given ? parseLenientJson(part.around.references.filled(given)) : undefined;
  // A registry's properties are its schemas, and the others are not this one's business.
  if (registry?.type === 'AvroSchemaRegistry') registry.dynamic();
  if (!schema && (isByName || !SCHEMA_OF_THE_DATA.test(strategy ?? 'infer')))
    part.differs(
      `The schema of "${part.component.name}" is not in the export, so records keep their own fields and types.`,
    );
  part.skip('Schema Cache', 'Schema Inference Cache', 'Cache Size', 'Encoder Pool Size', 'Fast Reader Enabled');
  part.skip('Max String Length', 'Pretty Print JSON', 'Pretty Print XML');
  return schema;
}

function nameOf(service: Part): string | undefined {
  if (service.type === OUTSIDE_SERVICE) {
    service.differs(
      `"${service.component.name}" is not in the export, so its format is told from its name or the data.`,
    );
    return Object.keys(FORMATS).find((name) => service.component.name.toLowerCase().includes(name));
  }
  const [name] = Object.entries(FORMATS).find(([, types]) => types.test(service.type)) ?? [];
  if (!name) throw new Unconvertible(`Its records are in the format of ${service.type}, which Millrace lacks.`);
  return name;
}

/**
 * Readers and writers go into the formats of sources and sinks, so a processor between those needs neither. Answers with
 * the steps that do the rest of its reader's work.
 */
export function passOverFormats(part: Part): AddedStep[] {
  const [reader, writer] = [part.service(...READER), part.service(...WRITER)];
  part.skip('Include Zero Record FlowFiles');
  // One of another kind, such as a GrokReader, makes records of its own.
  for (const service of [reader, writer]) if (service && service.type !== OUTSIDE_SERVICE) nameOf(service);
  if (reader && reader.type !== 'JsonPathReader' && part.type !== 'ValidateRecord' && fieldsOf(schemaOf(reader)))
    part.differs("Records keep any field that its reader's schema lacks. Add a Pick to remove those.");
  if (writer && part.type !== 'ConvertRecord' && fieldsOf(schemaOf(writer)))
    part.differs("Records keep the fields that its writer's schema lacks. Add a Pick to remove those.");
  if (reader?.type === 'JsonPathReader') {
    if (!part.isFed) throw new Unconvertible('It reads by a JsonPathReader. Put an UpdateRecord behind it.');
    schemaOf(reader);
    const set = Object.fromEntries(
      reader.dynamic().map(([name, path]) => [fieldStep(name), recordPathOf(path) || '/']),
    );
    part.differs('A path of its reader that selects nothing gives no field, and values keep their own types.');
    return [
      { name: 'Read the paths', type: 'UpdateRecord', config: { set } },
      { name: 'Keep those fields', type: 'Pick', config: { fields: Object.keys(set) } },
    ];
  }
  if (reader?.choice('Starting Field Strategy') !== 'nested_field' || isFirstToRead(part)) return [];
  const path = reader.required('Starting Field Name');
  return [{ name: 'Start at the field', type: 'Split', config: { path, keepParent: false } }];
}

/** Whether no processor before it looks into the content, so that its reader's settings go to the source. */
function isFirstToRead(part: Part): boolean {
  const upstream = part.around.graph.upstream(part.processor);
  return !upstream.some((it) => takesJson(part.other(it)) || part.other(it).service(...READER));
}

/** NiFi spells a character as Java does. */
function characterOf(text: string): string {
  return text
    .replace(/^\\\\$/, '\\')
    .replace(/^\\u([\da-f]{4})$/i, (_all, hex) => String.fromCharCode(Number.parseInt(hex, 16)));
}

/** Only the format `custom` heeds the single settings. */
function csvPreset(service: Part): { preset: string; delimiter: string } {
  const preset = service.choice('CSV Format') ?? 'custom';
  if (!/^(custom|rfc-4180|excel|default|tdf)$/.test(preset))
    throw new Unconvertible(`Its CSV is in the dialect ${preset}, which Millrace lacks.`);
  service.skip('CSV Parser', 'CSV Writer');
  if (preset === 'custom') {
    service.expect('"', 'Quote Character');
    return { preset, delimiter: characterOf(service.fixed('Value Separator') ?? ',') };
  }
  service.skip(
    'Value Separator',
    'Quote Character',
    'Escape Character',
    'Trim Fields',
    'Comment Marker',
    'Null String',
  );
  service.skip('Quote Mode', 'Record Separator', 'Include Trailing Delimiter');
  return { preset, delimiter: preset === 'tdf' ? '\\t' : ',' };
}

/** The settings that NiFi's CSV readers and lookups share. NiFi takes no row for a title or for totals. */
export function csvDialect(service: Part): Step['config'] {
  const { preset, delimiter } = csvPreset(service);
  const isCustom = preset === 'custom';
  const isUnescaped = service.component.properties.some(({ key, value }) => key === 'Escape Character' && value === '');
  const mark = characterOf(service.fixed('Escape Character') ?? '\\');
  // Any line end is read, whatever these say.
  service.skip('Record Separator', 'Quote Mode');
  return {
    delimiter,
    escape: isCustom && !isUnescaped && mark !== '"' ? mark : undefined,
    trim: (isCustom ? service.flag(true, 'Trim Fields') : preset === 'tdf') || undefined,
    headerLine: 1,
    keepTotals: true,
    encoding: encodingOf(service),
  };
}

function encodingOf(part: Part): string | undefined {
  const encoding = part.fixed('Character Set', 'csvutils-character-set');
  return encoding?.toLowerCase() === 'utf-8' ? undefined : encoding;
}

function typesOf(fields: AvroField[], names: string[]): Json | undefined {
  const types = fields.flatMap((field, index) => {
    const type = cellType(field);
    return type ? [[fieldStep(names[index] as string), type]] : [];
  });
  return types.length > 0 ? Object.fromEntries(types) : undefined;
}

function csvReading(reader: Part, fields: AvroField[] | undefined): Format {
  const strategy = reader.choice('Schema Access Strategy') ?? 'infer-schema';
  const hasHeader = reader.flag(false, 'Treat First Line as Header');
  // A schema that comes from the file always takes its first line for the header.
  if (fields && hasHeader) reader.expect('false', 'Ignore CSV Header Column Names');
  if (!fields && !hasHeader && !SCHEMA_OF_THE_DATA.test(strategy))
    throw new Unconvertible('Its columns are named by a schema that is not in the export.');
  const columns = hasHeader ? undefined : fields?.map(({ name }) => name);
  const names = fields?.map(({ name }, index) => (columns ? `column_${index + 1}` : name)) ?? [];
  const settings = {
    ...csvDialect(reader),
    header: columns ? false : undefined,
    types: fields ? typesOf(fields, names) : strategy === 'csv-header-derived' ? undefined : 'infer',
  };
  return { name: 'csv', settings, columns };
}

function reading(reader: Part): Format {
  const name = nameOf(reader);
  if (reader.type === OUTSIDE_SERVICE) return { name, settings: { types: name === 'csv' ? 'infer' : undefined } };
  const fields = fieldsOf(schemaOf(reader));
  if (name === 'csv') return csvReading(reader, fields);
  if (name === 'xml') reader.differs("XML's values are text, and its attributes are fields named @NAME.");
  const isNested = reader.choice('Starting Field Strategy') === 'nested_field';
  return { name, settings: { recordsPath: isNested ? reader.fixed('Starting Field Name') : undefined } };
}

function csvWriting(writer: Part): Step['config'] {
  const { delimiter } = csvPreset(writer);
  if (!writer.flag(true, 'Include Header Line')) writer.differs('A CSV file gets a header line.');
  writer.differs("Cells are not trimmed, and text that a spreadsheet would run gets a ' in front.");
  writer.skip('Trim Fields');
  return { delimiter: delimiter === ',' ? undefined : delimiter };
}

function writing(writer: Part): Format {
  const name = nameOf(writer);
  const isLines = writer.choice('Output Grouping') === 'output-oneline';
  // The usual ones only put the schema in an attribute, or in Avro's own header.
  if (
    /^(?!schema-name|full-schema|no-schema|avro-embedded)/.test(writer.choice('Schema Write Strategy') ?? 'no-schema')
  )
    writer.differs('A file names no schema of a registry.');
  const settings = {
    ...(name === 'csv' && writer.type !== OUTSIDE_SERVICE && csvWriting(writer)),
    rootElement: writer.fixed('Name of Root Tag'),
    recordElement: writer.fixed('Name of Record Tag'),
  };
  return { name: isLines ? 'jsonl' : name, settings };
}

/** A format for a source that has only some of ReadFile's settings, and the steps behind it that do more. */
export function narrowed(
  source: Part,
  { settings = {}, columns }: Format,
  has: string[],
): { config: Step['config']; through: AddedStep[] } {
  if (columns) throw new Unconvertible('Its CSV has no header, and only ReadFile reads such a table.');
  const { types, headerLine, keepTotals, ...others } = settings;
  const given = Object.entries(others).filter(([, value]) => value !== undefined);
  const lacking = given.filter(([name]) => !has.includes(name)).map(([name]) => name);
  if (lacking.includes('recordsPath')) throw new Unconvertible('Its reader starts at a nested field. Add a Split.');
  if (lacking.length > 0) source.differs(`It reads CSV as it finds it, without its reader's ${lacking.join(', ')}.`);
  return {
    config: Object.fromEntries(given.filter(([name]) => has.includes(name))),
    through: types ? [{ name: 'Convert the cells', type: 'UpdateRecord', config: { types } }] : [],
  };
}

/** The format in which the nearest processor downstream reads what a source brings. */
export function formatDownstream(source: Part): Format {
  for (const processor of [source.processor, ...consumersOf(source)]) {
    const reader = source.other(processor).service(...READER);
    if (reader) return reading(reader);
    if (processor !== source.processor && takesJson(source.other(processor))) return { name: 'json' };
    if (TAKE_AVRO.test(processor.type)) return { name: 'avro' };
  }
  return { name: wantedOf(source) };
}

/** The format in which the nearest processor upstream writes what a sink gets. */
export function formatUpstream(sink: Part): Format {
  const contents = sink.service(...WRITER) ? [] : contentsOf(sink);
  if (contents.length > 0 && contents.every(isText)) return { name: contents.includes('text') ? 'whole' : 'lines' };
  const upstream = sink.around.graph.upstream(sink.processor);
  for (const processor of [sink.processor, ...upstream]) {
    const [maker, { type }] = [sink.other(processor), processor];
    const writer = maker.service(...WRITER);
    if (writer) return writing(writer);
    if (processor === sink.processor) continue;
    if (maker.choice('JSON container options') === 'none') return { name: 'jsonl' };
    if (MAKE_JSON.test(type)) return { name: 'json' };
    if (MAKE_AVRO.test(type)) return { name: 'avro' };
    if (type === 'ConvertAvroToParquet') return { name: 'parquet' };
    if (type === 'AttributesToCSV') return { name: 'csv' };
    if (/^(Consume|TailFile)/.test(type)) return { name: formatDownstream(maker).name ?? 'lines' };
    if (REPLACE_CONTENT.test(type)) break;
  }
  return {};
}
