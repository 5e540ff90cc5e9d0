import type { Converter } from '../conversion.ts';
import { attributeRecordConverters } from './attribute-records.ts';
import { attributeConverters } from './attributes.ts';
import { contentConverters } from './content/index.ts';
import { elasticConverters } from './elastic.ts';
import { enrichmentConverters } from './enrichment.ts';
import { fileConverters } from './files.ts';
import { flowControlConverters } from './flow-control.ts';
import { generateFlowFile } from './generate.ts';
import { httpConverters } from './http.ts';
import { lookupConverters } from './lookups.ts';
import { messageConverters } from './messages.ts';
import { mongoConverters } from './mongo.ts';
import { packingConverters } from './packing.ts';
import { recordConverters } from './records.ts';
import { remoteFileConverters } from './remote-files.ts';
import { tableQuery } from './sql/queries.ts';
import { queryRecord } from './sql/query-record.ts';
import { statementConverters } from './sql/statements.ts';
import { storeConverters } from './sql/stores.ts';

export { serviceConverters } from './lookups.ts';

/** By NiFi's type. */
export const processorConverters: Record<string, Converter> = {
  ...fileConverters,
  ...httpConverters,
  ...mongoConverters,
  ...elasticConverters,
  ...lookupConverters,
  ...attributeConverters,
  ...recordConverters,
  ...contentConverters,
  ...attributeRecordConverters,
  ...remoteFileConverters,
  ...packingConverters,
  ...messageConverters,
  ...statementConverters,
  ...storeConverters,
  ...enrichmentConverters,
  ...flowControlConverters,
  QueryDatabaseTable: tableQuery,
  QueryDatabaseTableRecord: tableQuery,
  GenerateFlowFile: generateFlowFile,
  QueryRecord: queryRecord,
};

const ADVICE: [types: RegExp, advice: string][] = [
  [/Script/, 'Rewrite it as a Script, in JavaScript.'],
  [/^GenerateRecord$/, 'Millrace makes up no values. Use GenerateRecords, and random() in UpdateRecord.'],
  [/^OutsideService$/, 'It is not in the export. Download the definition "with external services", or set it up here.'],
];

/** What to do about a type that has no converter. */
export function adviceFor(type: string): string {
  return ADVICE.find(([types]) => types.test(type))?.[1] ?? `Millrace has no equivalent of ${type}.`;
}
