// What NiFi does once for each FlowFile is done here once for each record. That is the same only where a FlowFile holds one.
import type { Processor } from './model.ts';
import type { Part } from './part.ts';

const GIVES_ONE = /^(Split(Json|Xml|Content)|Evaluate\w+|AttributesTo\w+|HandleHttpRequest|InputPort)$/;
const GIVES_MANY = /^((Get|Fetch|Tail|List|Merge|QueryDatabase)\w+|InvokeHTTP|ForkRecord|JoinEnrichment)$/;
/** The property that says how many records go in a FlowFile. */
const SIZES: [types: RegExp, name: string, initial?: string][] = [
  [/^SplitRecord$/, 'Records Per Split'],
  [/^SplitText$/, 'Line Split Count'],
  [/^SplitAvro$/, 'Output Size', '1'],
  [/^(ExecuteSQL|QueryDatabaseTable)/, 'Max Rows Per FlowFile'],
  [/^GetMongo$/, 'Results Per FlowFile', '1'],
];
export const FILE_SOURCE = /^((Get|List|Tail)File|(Get|List)SFTP|ListS3)$/;
export const LEAVES_CONTENT = /^(UpdateAttribute|RouteOnAttribute|Log\w+|ControlRate|List(File|S3|SFTP))$/;
const ENDLESS = /^(Listen\w+|HandleHttpRequest|Consume\w+|TailFile)$/;

/** Undefined if its FlowFiles are as it got them. */
function givesMany(part: Part): boolean | undefined {
  const [, size, initial] = SIZES.find(([types]) => types.test(part.type)) ?? [];
  if (size) return (part.choice(size) ?? initial) !== '1';
  if (part.type.startsWith('Consume')) return Boolean(part.text('Record Reader') ?? part.text('Message Demarcator'));
  if (part.type === 'GenerateFlowFile')
    return /^\s*(\[|[^{\s].*\n\s*\S)|\}\s*\n\{/.test(part.text('Custom Text') ?? '');
  if (GIVES_ONE.test(part.type) || part.type === 'ListenHTTP') return false;
  return GIVES_MANY.test(part.type) || undefined;
}

/** Whether a FlowFile that came to this processor could hold several records. */
export function getsMany(part: Part): boolean {
  const { graph, spend } = part.around;
  const reached = new Set<Processor>(graph.feeders(part.processor));
  for (const processor of reached) {
    spend(1);
    const many = givesMany(part.other(processor));
    if (many) return true;
    if (many === undefined) for (const feeder of graph.feeders(processor)) reached.add(feeder);
  }
  return false;
}

/** Whether any source of the flow keeps running, so that no run ends. */
export function neverEnds({ around: { graph, spend } }: Part): boolean {
  spend(graph.processors.length / 8);
  return graph.processors.some(({ type, isDisabled }) => !isDisabled && ENDLESS.test(type));
}
