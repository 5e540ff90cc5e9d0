import { type AddedStep, type Conversion, type Converter, passOn, Unconvertible } from '../../conversion.ts';
import { getsMany, neverEnds } from '../../grain.ts';
import type { Part } from '../../part.ts';
import { bindSql } from './binding.ts';
import { databaseOf } from './jdbc.ts';
import { noteRows, tableQuery } from './queries.ts';
import { jsonStore } from './stores.ts';

const STATEMENT = ['SQL Query', 'SQL Statement'];
const TAKES_SQL = /^(ExecuteSQL(Record)?|PutSQL)$/;
const WHOLE_TEXT = /^(\(\?s\))?\(?(\?s:)?\^?\.\*\$?\)?$/;

/** Whether all that it gives goes to processors that run their content as SQL. */
function feedsSql(part: Part, relationship = 'success'): boolean {
  const arrivals = part.around.graph.arrivals(part.processor, relationship);
  const runsContent = (taker: Part): boolean => TAKES_SQL.test(taker.type) && !taker.text(...STATEMENT);
  return arrivals.length > 0 && arrivals.every(({ to }) => runsContent(part.other(to)));
}

/** The text that a ReplaceText or a GenerateFlowFile makes all of the content. */
function contentOf(maker: Part): string | undefined {
  if (maker.type === 'GenerateFlowFile') return maker.text('Custom Text');
  if (maker.type !== 'ReplaceText') return undefined;
  const strategy = maker.choice('Replacement Strategy') ?? 'regex replace';
  const text = maker.text('Replacement Value') ?? '';
  const replacesAll = strategy === 'regex replace' && WHOLE_TEXT.test(maker.text('Search Value') ?? '.*');
  return strategy === 'always replace' || (replacesAll && !/\$'?\d/.test(text)) ? text : undefined;
}

function soleFeeder(part: Part): Part | undefined {
  const [feeder, ...others] = new Set(part.around.graph.feeders(part.processor));
  return feeder && others.length === 0 ? part.other(feeder) : undefined;
}

/** NiFi ran it once for a FlowFile, and once for each of its records would be too often. */
function onceForAll(part: Part, hasValues: boolean): AddedStep[] {
  if (!getsMany(part)) return [];
  const passesContent =
    part.type === 'PutSQL' &&
    part.around.graph.arrivals(part.processor, 'success').some(({ to }) => !/^(Log|PutSQL)/.test(to.type));
  if (hasValues || passesContent || neverEnds(part))
    throw new Unconvertible('It runs once for a FlowFile of many records, and SQL here runs for each record.');
  part.differs('It runs once after all records of a run, if there are any, and not once for each FlowFile.');
  return [{ name: 'Wait for all records', type: 'Collect', config: { gather: false } }];
}

function statement(part: Part, text: string): Conversion {
  const { dialect, config } = databaseOf(part);
  const { sql, parameters, isQuery } = bindSql(part.settled(text) ?? text, dialect);
  const formats = part.around.graph.upstream(part.processor).flatMap(({ properties }) => properties);
  if (parameters && formats.some(({ key }) => /^sql\.args\.\d+\.format$/.test(key)))
    throw new Unconvertible('One of its arguments has a format. Use SqlExecute, and convert it with toDate.');
  if (parameters) part.differs('Values are bound as parameters, so one that spells SQL, such as NULL, is text.');
  const givesRows = part.type !== 'PutSQL';
  if (givesRows && isQuery) noteRows(part);
  else if (givesRows && part.isFed) part.differs('It passes on the record that it got, and gives no rows.');
  if (!givesRows) part.differs('Each batch is one transaction, in which a record that is refused fails alone.');
  return {
    type: givesRows && isQuery ? 'SqlQuery' : 'SqlExecute',
    config: { ...config, [givesRows && isQuery ? 'query' : 'statement']: sql, parameters },
    before: onceForAll(part, parameters !== undefined),
    outlets: { retry: [] },
  };
}

function runSql(part: Part): Conversion {
  part.expect(undefined, 'SQL Pre-Query');
  part.expect(undefined, 'SQL Post-Query');
  part.expect('false', 'Obtain Generated Keys');
  part.skip('Batch Size', 'Support Fragmented Transactions', 'Transaction Timeout', 'Database Session AutoCommit');
  const [given, feeder] = [part.text(...STATEMENT), soleFeeder(part)];
  if (feeder?.type === 'ConvertJSONToSQL' && part.type === 'PutSQL') {
    if (given) throw new Unconvertible('Its statement takes its values from ConvertJSONToSQL. Use SqlStore.');
    return jsonStore(feeder, databaseOf(part));
  }
  if (!given && feeder?.type === 'GenerateTableFetch') {
    if (JSON.stringify(databaseOf(part)) !== JSON.stringify(databaseOf(feeder)))
      throw new Unconvertible('It queries another database than its GenerateTableFetch.');
    tableFetch(feeder);
    return passOn();
  }
  const text = given ?? (feeder && feedsSql(feeder) ? contentOf(feeder) : undefined);
  if (!text) throw new Unconvertible('It runs the SQL that a FlowFile brings, and records never become SQL.');
  return statement(part, text);
}

/** Its statements are run by the ExecuteSQL behind it, and here it reads the rows itself. */
function tableFetch(part: Part): Conversion {
  const takers = part.around.graph.arrivals(part.processor, 'success').map(({ to }) => part.other(to));
  if (!feedsSql(part) || !takers.every(soleFeeder))
    throw new Unconvertible('Its statements do not go straight to an ExecuteSQL. Use SqlQuery.');
  part.skip('Partition Size', 'Column for Value Partitioning');
  return tableQuery(part);
}

/** The processor that makes a statement has nothing to do, if the ones that run it can be converted. */
function handedOver(part: Part, relationship: string): Conversion | undefined {
  if (!feedsSql(part, relationship)) return undefined;
  for (const { to } of part.around.graph.arrivals(part.processor, relationship)) runSql(part.aside(to));
  return passOn({ [relationship]: 'success', original: 'success' });
}

function jsonToSql(part: Part): Conversion {
  const conversion = handedOver(part, 'sql');
  if (!conversion)
    throw new Unconvertible('Its statements do not go straight to a PutSQL that runs them. Use SqlStore.');
  // The PutSQL takes all its settings, and what is left of them is reported here.
  jsonStore(part, databaseOf(part));
  return conversion;
}

/** Undefined unless this ReplaceText writes a statement. */
export function replaceWithSql(part: Part): Conversion | undefined {
  const conversion = handedOver(part, 'success');
  if (!conversion) return undefined;
  contentOf(part);
  part.skip('Search Value', 'Character Set', 'Maximum Buffer Size', 'Evaluation Mode', 'Line-by-Line Evaluation Mode');
  part.differs('Its statement is in the processor that runs it, and records keep their fields.');
  return conversion;
}

export const statementConverters: Record<string, Converter> = {
  ExecuteSQL: runSql,
  ExecuteSQLRecord: runSql,
  PutSQL: runSql,
  GenerateTableFetch: tableFetch,
  ConvertJSONToSQL: jsonToSql,
};
