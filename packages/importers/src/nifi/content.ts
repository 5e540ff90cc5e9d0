// NiFi's content is bytes, which each processor reads in its own way. This tells how they are held here at each place.
import { fieldsOfTemplate } from './expressions.ts';
import type { Processor } from './model.ts';
import type { Part } from './part.ts';

export const READER = ['Record Reader', 'Value Record Reader', 'Original Record Reader'];
export const WRITER = ['Record Writer', 'Record Value Writer'];

const TAKE_JSON =
  /^(SplitJson|EvaluateJsonPath|ValidateJson|JoltTransformJSON|FlattenJson|ConvertJSONTo\w+|PutMongo|PutElasticsearch(Json|Http))$/;
const TAKE_LINES = /^(SplitText|RouteText)$/;
const TAKE_TEXT = /^(ExtractText|ReplaceText|RouteOnContent|SplitContent|SplitXml|EvaluateXPath)$/;
/** What is downstream of these gets other content than what went in. */
export const REPLACE_CONTENT =
  /^(InvokeHTTP|ReplaceText|AttributesToJSON|GetMongo|Execute\w+|Convert\w+To\w+|TransformXml)$/;
const KEEP_CONTENT =
  /^(UpdateAttribute|Route\w+|Log\w+|ExtractText|Put\w+|Publish\w+|PostHTTP|Fetch(File|S3Object|S?FTP)|ControlRate|Wait|Notify|DetectDuplicate|\w*HashContent|LookupAttribute|ScanAttribute|RetryFlowFile|ValidateJson|MergeContent|(Compress|Unpack)Content|IdentifyMimeType|HandleHttpResponse|DistributeLoad|DuplicateFlowFile|MonitorActivity)$/;
/** By these relationships leaves what came in. */
const UNCHANGED = /^(original|failure|unmatched|retry|no retry)$/i;
/** They are told a format, by what is downstream. */
const BRING_BYTES = /^((Get|List)(File|S3|S?FTP|HTTP)|InvokeHTTP|GenerateFlowFile|Consume(Kafka|MQTT).*)$/;
const MAKE_OBJECT = /^(SplitJson|AttributesToJSON|GetMongo)$/;
const MAKE_JSON = /^(JoltTransformJSON|FlattenJson|ListenHTTP|HandleHttpRequest|\w*(Query|Search)Elasticsearch)$/;
const WHOLE_TEXT = /^(\.\*|(\(\?s\))?\((\?s:)?\^\.\*\$\))$/;

/**
 * - `line`, `lines` and `text` are in the field `text`: a line that was a FlowFile, one of a FlowFile's lines, or all of it.
 * - `object`, `list` and `json` are records that were JSON: a FlowFile, an item of its list, or either.
 * - `records` were in another format, which is gone.
 */
export type Content = 'line' | 'lines' | 'text' | 'object' | 'list' | 'json' | 'records' | 'unknown';

export const isText = (content: Content): boolean => /^(lines?|text)$/.test(content);
export const isJson = (content: Content): boolean => /^(object|list|json)$/.test(content);

const setsAttributes = (part: Part): boolean =>
  /^(Evaluate\w+|AttributesToJSON)$/.test(part.type) &&
  (part.choice('Destination') ?? (part.type === 'AttributesToJSON' ? 'attribute' : '')).endsWith('attribute');

export function takesJson(part: Part): boolean {
  const isSent = /^(InvokeHTTP|PostHTTP)$/.test(part.type) && /^P/i.test(part.choice('HTTP Method') ?? part.type);
  return isSent ? /json/.test(part.choice('Request Content-Type', 'Content-Type') ?? '') : TAKE_JSON.test(part.type);
}

/** The processors that get the content that this one makes, the nearest first. */
export function consumersOf(maker: Part, endsAt = (_: Processor): boolean => false): Processor[] {
  const { graph } = maker.around;
  const found = new Set<Processor>();
  const follow = (from: Processor, leads: (relationship: string) => boolean): void => {
    for (const name of graph.connected(from).filter(leads))
      for (const { to } of graph.arrivals(from, name)) found.add(to);
  };
  follow(maker.processor, (name) => !UNCHANGED.test(name));
  for (const next of found) {
    const ends = endsAt(next) || (REPLACE_CONTENT.test(next.type) && !setsAttributes(maker.aside(next)));
    follow(next, (name) => !ends || (UNCHANGED.test(name) && name !== 'unmatched'));
  }
  return [...found];
}

/** How the processors downstream need what this one makes, if they look into it. */
export function wantedOf(maker: Part): 'json' | 'records' | 'lines' | 'whole' | undefined {
  const consumers = consumersOf(maker);
  for (const consumer of consumers.map((it) => maker.aside(it))) {
    const reader = consumer.service(...READER);
    if (reader) return /json/i.test(`${reader.type} ${reader.component.name}`) ? 'json' : 'records';
    if (takesJson(consumer)) return 'json';
  }
  const splits = ({ type }: Processor): boolean => TAKE_LINES.test(type);
  if (consumersOf(maker, splits).some(({ type }) => TAKE_TEXT.test(type))) return 'whole';
  return consumers.some(splits) ? 'lines' : undefined;
}

/** What a ReplaceText puts in the place of all content, if it keeps none of it. */
export function newContentOf(part: Part): string | undefined {
  const strategy = part.choice('Replacement Strategy') ?? 'regex replace';
  const text = replacementOf(part);
  if (strategy !== 'regex replace') return strategy === 'always replace' ? text : undefined;
  const search = searchOf(part);
  if (search === '.*') return text;
  if (!WHOLE_TEXT.test(search) || /(?<!\\)\$[01]/.test(text)) return undefined;
  return isLiteralReplacement(text) ? text : text.replace(/\$\{[^}]*\}|\\(.)/gs, (all, sign?: string) => sign ?? all);
}

/** A dollar sign that starts no group makes NiFi take all of a replacement as it is. */
export const isLiteralReplacement = (text: string): boolean => /\$[^\d{]/.test(text.replace(/\$\{[^}]*\}/g, ''));

export const searchOf = (part: Part): string => part.text('Search Value') ?? '(?s)(^.*$)';

export function replacementOf(part: Part): string {
  const isEmpty = part.component.properties.some(({ key, value }) => key === 'Replacement Value' && value === '');
  return part.text('Replacement Value') ?? (isEmpty ? '' : '$1');
}

/** Text that a step makes is parsed at once if JSON is wanted of it. */
const madeText = (maker: Part): Content => (wantedOf(maker) === 'json' ? 'json' : 'text');

/** Undefined if it passes on what it got. */
function madeBy(maker: Part): Content | undefined {
  const { type } = maker;
  const writer = maker.service(...WRITER);
  if (writer) {
    if (!/json/i.test(`${writer.type} ${writer.component.name}`)) return 'records';
    return writer.choice('Output Grouping') === 'output-oneline' ? 'object' : 'list';
  }
  if (KEEP_CONTENT.test(type) || setsAttributes(maker)) return undefined;
  if (BRING_BYTES.test(type)) {
    const wanted = wantedOf(maker);
    return wanted === 'whole' ? 'text' : (wanted ?? 'unknown');
  }
  if (type === 'ReplaceText') {
    const text = newContentOf(maker);
    return text !== undefined && fieldsOfTemplate(text) ? 'object' : madeText(maker);
  }
  if (/^(SplitContent|SplitXml|EvaluateXPath)$/.test(type))
    return wantedOf(maker) === 'records' ? 'records' : madeText(maker);
  if (/^(TailFile|Listen(TCP|UDP|Syslog))$/.test(type)) return wantedOf(maker) === 'json' ? 'json' : 'lines';
  if (type === 'ConvertAvroToJSON') return 'list';
  if (/^(ExecuteSQL|QueryDatabaseTable|EvaluateJsonPath|Convert\w+To\w+|SplitAvro)$/.test(type)) return 'records';
  return MAKE_OBJECT.test(type) ? 'object' : MAKE_JSON.test(type) ? 'json' : 'unknown';
}

/** What SplitText or RouteText make of some content. */
function splitBy(splitter: Part, content: Content): Content {
  const isSingle = splitter.choice('Line Split Count') === '1';
  if (isText(content)) return isSingle ? 'line' : 'lines';
  return isSingle && isJson(content) ? 'object' : content;
}

/** Each kind of content that reaches a processor. */
export function contentsOf(part: Part): Content[] {
  const { graph } = part.around;
  const found = new Set<Content>();
  /** With the nearest splitter on the way from there to here. */
  const waiting = new Map<Processor, Part | undefined>([[part.processor, undefined]]);
  for (const [processor, splitter] of waiting) {
    for (const { from: feeder, relationship } of graph.entries(processor)) {
      const maker = part.aside(feeder);
      const splits = TAKE_LINES.test(feeder.type) && !/^(original|failure)$/.test(relationship);
      const made = splits || UNCHANGED.test(relationship) ? undefined : madeBy(maker);
      if (made) found.add(splitter ? splitBy(splitter, made) : made);
      else if (!waiting.has(feeder)) waiting.set(feeder, splitter ?? (splits ? maker : undefined));
    }
  }
  return [...found];
}
