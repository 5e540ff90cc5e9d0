import { didYouMean, listOf } from '@millrace/records';
import { actsAsSource, mayStayOpen, type ProcessorType, relationshipsOf } from '../catalogue.ts';
import { labelOf } from '../parts.ts';
import { errorAt, type Place, type Problem, warningAt } from '../problem.ts';
import { connectionQueue } from '../queue-id.ts';
import { carriedBy, type Flow, type FlowProcessor } from '../schema.ts';
import { flowPorts, SUB_FLOW, stepType } from '../sub-flow.ts';
import { parseSize } from '../units.ts';

interface GraphNode {
  processor: FlowProcessor;
  label: string;
  /** Undefined if it is unknown. */
  type: ProcessorType | undefined;
  relationships: string[];
  inputs: string[] | 'any';
  /** The inputs that connections feed. */
  fed: Set<string | undefined>;
  connected: Set<string>;
  next: string[];
}

type Graph = Map<string, GraphNode>;

function unknownRelationship({ label, type, relationships }: GraphNode, name: string, path: Place): Problem {
  const conditions = Object.entries(type?.relationships.find((other) => other.name === name)?.when ?? {});
  const advice =
    conditions.length > 0
      ? `It exists only while ${conditions.map(([key, value]) => `"${key}" is ${value === true ? 'set' : `"${value}"`}`).join(' and ')}.`
      : didYouMean(name, relationships);
  return errorAt(path, 'unknown_relationship', `${label} has no relationship "${name}". ${advice}`);
}

function* inputProblems({ label, type, inputs }: GraphNode, input: string | undefined, path: Place): Iterable<Problem> {
  if (!type || inputs === 'any') return;
  if (input !== undefined && !inputs.includes(input)) {
    const advice = inputs.length > 0 ? didYouMean(input, inputs) : 'It has no named inputs. Remove "input".';
    yield errorAt([...path, 'input'], 'unknown_input', `${label} has no input "${input}". ${advice}`);
  } else if (input === undefined && inputs.length > 1) {
    yield errorAt(
      path,
      'missing_input',
      `${label} has several inputs. Give this connection an "input": ${listOf(inputs, 'or')}.`,
    );
  }
}

/** Also enters the connections into the graph. */
function* connectionProblems({ connections }: Flow, graph: Graph): Iterable<Problem> {
  const seen = new Set<string>();
  for (const [index, connection] of connections.entries()) {
    const at = (...keys: Place): Place => ['connections', index, ...keys];
    for (const end of ['from', 'to'] as const) {
      if (graph.has(connection[end])) continue;
      const advice = didYouMean(connection[end], graph.keys(), 'Add it, or remove the connection.');
      yield errorAt(at(end), 'unknown_processor', `There is no processor "${connection[end]}" to connect. ${advice}`);
    }
    if (connection.limitBytes !== undefined && !parseSize(connection.limitBytes)) {
      const message = `"${connection.limitBytes}" is not a size above zero. Write it like 512KB or 100MB.`;
      yield errorAt(at('limitBytes'), 'invalid_size', message);
    }
    const [from, to] = [graph.get(connection.from), graph.get(connection.to)];
    if (to?.type?.form === 'source') {
      const message = `${to.label} is a source, so it takes no records. Remove the connection, or turn it around.`;
      yield errorAt(at('to'), 'connection_into_source', message);
    }
    to?.fed.add(connection.input);
    if (to) yield* inputProblems(to, connection.input, at());
    if (!from) continue;
    from.next.push(connection.to);
    for (const [position, name] of carriedBy(connection).entries()) {
      const path = connection.relationships ? at('relationships', position) : at();
      const key = `${connectionQueue(connection)}!${name}!${connection.input}`;
      if (from.type && !from.relationships.includes(name)) yield unknownRelationship(from, name, path);
      else if (seen.has(key)) {
        const message = `"${name}" of ${from.label} is already connected to ${to?.label ?? `"${connection.to}"`}. Remove the repeat.`;
        yield errorAt(path, 'repeated_connection', message);
      }
      seen.add(key);
      from.connected.add(name);
    }
  }
}

function* relationshipProblems(id: string, node: GraphNode): Iterable<Problem> {
  const { processor, label, type, relationships, connected } = node;
  if (!type) return;
  const { discard = [] } = processor;
  for (const [index, name] of discard.entries()) {
    const path = ['processors', id, 'discard', index];
    if (!relationships.includes(name)) {
      // One that a change of settings has switched off drops nothing, and is no slip.
      const dormant = type.relationships.some((other) => other.name === name);
      if (!dormant) yield unknownRelationship(node, name, path);
    } else if (connected.has(name)) {
      const message = `"${name}" of ${label} is connected, so nothing is dropped. Remove it from "discard".`;
      yield warningAt(path, 'discard_connected', message);
    }
  }
  for (const name of relationships) {
    if (connected.has(name) || discard.includes(name) || mayStayOpen(type, name)) continue;
    const message = `${label} has nowhere to send "${name}". Connect it, or list it in "discard" to drop those records.`;
    yield { ...errorAt(['processors', id], 'unhandled_relationship', message), relationship: name };
  }
}

/** Of a Join with one side, every record would be unmatched. */
function* unfedProblems(id: string, { label, type, fed }: GraphNode): Iterable<Problem> {
  const names = Array.isArray(type?.inputs) && fed.size > 0 && !fed.has(undefined) ? type.inputs : [];
  for (const name of names.filter((it) => !fed.has(it))) {
    yield errorAt(
      ['processors', id],
      'unconnected_input',
      `Nothing feeds the input "${name}" of ${label}. Connect it.`,
    );
  }
}

function* orderProblems(flow: Flow, id: string, graph: Graph): Iterable<Problem> {
  const { processor, label, type } = graph.get(id) as GraphNode;
  for (const [index, awaited] of (processor.after ?? []).entries()) {
    const problem = (message: string): Problem =>
      errorAt(['processors', id, 'after', index], 'invalid_after', `${label}: ${message}`);
    // All that cannot finish before this source has fired.
    const later = new Set([id]);
    for (const from of later) {
      const waiting = [...graph].filter(([, node]) => node.processor.after?.includes(from)).map(([other]) => other);
      for (const next of [...(graph.get(from)?.next ?? []), ...waiting]) later.add(next);
    }
    if (type && !actsAsSource(flow, id, type))
      yield problem('only a source can have "after"; others run when records arrive. Remove it.');
    else if (!graph.has(awaited))
      yield problem(
        `there is no processor "${awaited}" to wait for. ${didYouMean(awaited, graph.keys(), 'Remove it from "after".')}`,
      );
    else if (later.has(awaited))
      yield problem(`it would wait for ${graph.get(awaited)?.label}, which waits for it. Remove that from "after".`);
  }
}

function* feedProblems(flow: Flow, graph: Graph): Iterable<Problem> {
  // A processor of an unknown type may be a source.
  const fed = new Set([...graph].filter(([id, { type }]) => !type || actsAsSource(flow, id, type)).map(([id]) => id));
  if (fed.size === 0) {
    yield errorAt(['processors'], 'no_source', 'The flow has no source of records. Add one, such as ReadFile.');
    return;
  }
  for (const id of fed) for (const next of graph.get(id)?.next ?? []) fed.add(next);
  for (const [id, { label }] of graph) {
    if (fed.has(id)) continue;
    yield warningAt(['processors', id], 'no_input', `No records can reach ${label}. Connect it, or remove it.`);
  }
}

export function graphProblems(flow: Flow, types: ProcessorType[], subFlows?: ReadonlyMap<string, Flow>): Problem[] {
  const graph: Graph = new Map();
  for (const [id, processor] of Object.entries(flow.processors)) {
    const general = types.find((known) => known.type === processor.type);
    const inner = subFlows?.get(id);
    // Nothing is known of a step whose flow cannot be used.
    const type = general?.type === SUB_FLOW ? inner && stepType(general, inner) : general;
    const inputs = inner ? flowPorts(inner).inputs : (type?.inputs ?? []);
    const relationships = type ? relationshipsOf(type, processor.config).map(({ name }) => name) : [];
    graph.set(id, {
      processor,
      label: labelOf(id, processor),
      type,
      relationships,
      inputs,
      fed: new Set(),
      connected: new Set(),
      next: [],
    });
  }
  return [
    ...connectionProblems(flow, graph),
    ...[...graph].flatMap(([id, node]) => [
      ...relationshipProblems(id, node),
      ...unfedProblems(id, node),
      ...orderProblems(flow, id, graph),
    ]),
    ...feedProblems(flow, graph),
  ];
}
