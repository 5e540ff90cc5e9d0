import type { Converter } from '../conversion.ts';
import { attributesToJson } from './attribute-records.ts';
import { attributeConverters } from './attributes.ts';
import { contentConverters } from './content.ts';
import { elasticConverters } from './elastic.ts';
import { fileConverters } from './files.ts';
import { generateFlowFile } from './generate.ts';
import { httpConverters } from './http.ts';
import { lookupConverters } from './lookups.ts';
import { mongoConverters } from './mongo.ts';
import { queryRecord } from './query-record.ts';
import { recordConverters } from './records.ts';

export { serviceConverters } from './lookups.ts';

/** By NiFi's type. */
export const processorConverters: Record<string, Converter> = {
  ...fileConverters,
  ...httpConverters,
  ...mongoConverters,
  ...elasticConverters,
  ...lookupConverters,
  ...attributeConverters,
  ...contentConverters,
  ...recordConverters,
  AttributesToJSON: attributesToJson,
  GenerateFlowFile: generateFlowFile,
  QueryRecord: queryRecord,
};

const ADVICE: [types: RegExp, advice: string][] = [
  [/Script|^Jolt/, 'Rewrite it as a Script, in JavaScript.'],
  [/^GenerateRecord$/, 'Millrace makes up no values. Use GenerateRecords, and random() in UpdateRecord.'],
  [/^InputPort$/, 'Records came in here from outside the export. Put a source or an Input in its place.'],
  [/^OutputPort$/, 'Records left the export here. Put a sink in its place.'],
  [/^OutsideService$/, 'It is not in the export. Download the definition "with external services", or set it up here.'],
];

/** What to do about a type that has no converter. */
export function adviceFor(type: string): string {
  return ADVICE.find(([types]) => types.test(type))?.[1] ?? `Millrace has no equivalent of ${type}.`;
}
