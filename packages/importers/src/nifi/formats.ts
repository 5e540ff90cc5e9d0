import type { Json } from '@millrace/records';
import { type AvroField, cellType, fieldsOf } from './avro.ts';
import { type Step, Unconvertible } from './conversion.ts';
import { fieldStep } from './expressions.ts';
import { parseLenientJson } from './json-text.ts';
import { OUTSIDE_SERVICE } from './model.ts';
import type { Part } from './part.ts';

export const READER = ['Record Reader', 'record-reader', 'put-es-record-reader'];
export const WRITER = ['Record Writer', 'record-writer', 'get-mongo-record-writer-factory', 'el-rest-record-writer'];

const FORMATS: Record<string, RegExp> = {
  json: /^Json(TreeReader|RecordSetWriter)$/,
  csv: /^CSV(Reader|RecordSetWriter)$/,
  xml: /^XML(Reader|RecordSetWriter)$/,
  parquet: /^Parquet(Reader|RecordSetWriter)$/,
  xlsx: /^ExcelReader$/,
};
const TAKE_JSON = /^(SplitJson|EvaluateJsonPath|ValidateJson|JoltTransformJSON|PutMongo|PutElasticsearchJson)$/;
const MAKE_JSON = /^(SplitJson|AttributesToJSON|JoltTransformJSON|GetMongo|\w*(Query|Search)Elasticsearch)$/;
/** What is downstream of these gets other content than what went in. */
const REPLACE_CONTENT = /^(InvokeHTTP|ReplaceText|AttributesToJSON|GetMongo|Execute\w+|Convert\w+To\w+|TransformXml)$/;

export interface Format {
  /** Undefined if only the file can tell. */
  name?: string;
  settings?: Step['config'];
  /** The names of the columns, where the file has no header. */
  columns?: string[];
}

/** The Avro schema that a reader, a writer or ValidateRecord is given, if the export holds it. */
export function schemaOf(part: Part): Json | undefined {
  const strategy = part.choice('Schema Access Strategy', 'schema-access-strategy');
  const text = part.settled(part.text('Schema Text', 'schema-text'));
  const name = part.settled(part.text('Schema Name', 'schema-name') ?? '${schema.name}');
  const registry = part.service('Schema Registry', 'schema-registry');
  const registered = registry?.component.properties.find(({ key }) => key === name);
  const isByName = strategy ? strategy.startsWith('schema-name') : registry !== undefined;
  const given = isByName ? registered && registry?.valueOf(registered) : strategy === 'schema-text-property' && text;
  return given ? parseLenientJson(part.around.references.filled(given)) : undefined;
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

/** The settings that NiFi's CSV readers, writers and lookups share. */
export function csvDialect(service: Part): Step['config'] {
  const preset = service.choice('CSV Format') ?? 'custom';
  const separator = service.fixed('Value Separator');
  if (preset === 'custom') service.expect('"', 'Quote Character');
  service.skip(
    'Quote Character',
    'Escape Character',
    'Quote Mode',
    'Record Separator',
    'CSV Parser',
    'csv-reader-csv-parser',
  );
  service.skip('CSV Writer', 'csv-writer', 'Allow Duplicate Header Names', 'csvutils-allow-duplicate-header-names');
  const delimiter = /tdf|mysql/.test(preset) ? '\\t' : preset === 'custom' ? separator : undefined;
  return {
    delimiter: delimiter?.replace(/^\\u([\da-f]{4})$/i, (_all, hex) => String.fromCharCode(Number.parseInt(hex, 16))),
  };
}

export function encodingOf(part: Part): string | undefined {
  const encoding = part.fixed('Character Set', 'csvutils-character-set', 'character-set');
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
  const strategy = reader.choice('Schema Access Strategy', 'schema-access-strategy') ?? 'infer-schema';
  const hasHeader = reader.flag(false, 'Treat First Line as Header', 'Skip Header Line');
  if (fields && hasHeader) reader.expect('false', 'Ignore CSV Header Column Names', 'ignore-csv-header');
  if (!fields && !/^(infer-schema|csv-header-derived)$/.test(strategy)) {
    if (!hasHeader) throw new Unconvertible('Its columns are named by a schema that is not in the export.');
    reader.differs(`The schema of "${reader.component.name}" is not in the export, so types are told from the values.`);
  }
  const columns = hasHeader ? undefined : fields?.map(({ name }) => name);
  const names = fields?.map(({ name }, index) => (columns ? `column_${index + 1}` : name)) ?? [];
  const settings = {
    ...csvDialect(reader),
    encoding: encodingOf(reader),
    header: columns ? false : undefined,
    trim: reader.flag(true, 'Trim Fields') || undefined,
    types: fields ? typesOf(fields, names) : strategy === 'csv-header-derived' ? undefined : 'infer',
  };
  return { name: 'csv', settings, columns };
}

function reading(reader: Part): Format {
  const name = nameOf(reader);
  if (reader.type === OUTSIDE_SERVICE) return { name, settings: { types: name === 'csv' ? 'infer' : undefined } };
  const fields = fieldsOf(schemaOf(reader));
  const isNested = reader.choice('Starting Field Strategy', 'starting-field-strategy') === 'nested_field';
  const field = reader.fixed('Starting Field Name', 'starting-field-name');
  const format =
    name === 'csv' ? csvReading(reader, fields) : { name, settings: { recordsPath: isNested ? field : undefined } };
  reader.skip(
    'Schema Application Strategy',
    'schema-application-strategy',
    'Max String Length',
    'Schema Inference Cache',
  );
  reader.skip('schema-inference-cache', 'Trim double quote', 'Parsing Strategy');
  reader.reportUnread();
  return format;
}

function writing(writer: Part): Format {
  const name = nameOf(writer);
  const isLines = writer.choice('Output Grouping', 'output-grouping') === 'output-oneline';
  const settings = {
    ...(name === 'csv' && csvDialect(writer)),
    rootElement: writer.fixed('Name of Root Tag', 'root_tag_name'),
    recordElement: writer.fixed('Name of Record Tag', 'record_tag_name'),
  };
  if (!writer.flag(true, 'Include Header Line')) writer.differs('A CSV file gets a header line.');
  schemaOf(writer);
  encodingOf(writer) && writer.differs('Files are written in UTF-8.');
  writer.skip(
    'Schema Write Strategy',
    'Schema Cache',
    'schema-cache',
    'Compression Level',
    'compression-level',
    'Trim Fields',
  );
  writer.skip('schema-protocol-version', 'Schema Protocol Version');
  if (writer.choice('Suppress Null Values', 'suppress-nulls')?.match(/^(always|suppress)/))
    writer.differs('Null values are written.');
  writer.reportUnread();
  return { name: isLines ? 'jsonl' : name, settings };
}

/** The format in which the nearest processor downstream reads what a source brings. */
export function formatDownstream(source: Part): Format {
  let isSplitIntoLines = false;
  for (const processor of source.around.graph.downstream(source.processor)) {
    const reader = source.other(processor).service(...READER);
    if (reader) return reading(reader);
    if (TAKE_JSON.test(processor.type)) return { name: 'json' };
    if (REPLACE_CONTENT.test(processor.type)) break;
    isSplitIntoLines ||= processor.type === 'SplitText';
  }
  return { name: isSplitIntoLines ? 'lines' : undefined };
}

/** The format in which the nearest processor upstream writes what a sink gets. */
export function formatUpstream(sink: Part): Format {
  for (const processor of sink.around.graph.upstream(sink.processor)) {
    const writer = sink.other(processor).service(...WRITER);
    if (writer) return writing(writer);
    if (MAKE_JSON.test(processor.type)) return { name: 'json' };
    if (REPLACE_CONTENT.test(processor.type)) break;
  }
  return {};
}
