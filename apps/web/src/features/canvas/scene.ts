import {
  type Box,
  boundsOf,
  type Connection,
  carriedBy,
  connectionQueue,
  DEFAULT_INPUT,
  type Flow,
  type FlowProcessor,
  type Link,
  mayStayOpen,
  NODE_WIDTH,
  nodeHeight,
  type ProcessorType,
  positionsOf,
} from '@millrace/flow';
import { relationshipNames, typeOf } from '../../stores/catalogue.ts';
import { type Route, route } from './routing.ts';

const FRAME = { margin: 16, header: 24 };

export interface Port {
  name: string;
  /** `open` needs no connection; `unhandled` does. */
  state: 'connected' | 'discarded' | 'open' | 'unhandled';
}

export interface InputPort {
  /** Empty for the one that connections with no `input` feed. */
  name: string;
  label: string;
  state: 'connected' | 'open' | 'unhandled';
}

/** The port at which a connection gets a table name of its own. */
export const NEW_INPUT = '+';
const PLAIN_INPUT: InputPort = { name: '', label: '', state: 'open' };

export interface Shape extends Box {
  kind: 'processor' | 'frame' | 'folded' | 'note';
  /** The processor's, group's or note's id. */
  id: string;
  inputs: InputPort[];
  ports: Port[];
}

export interface Wire extends Link, Route {
  id: string;
  queue: string;
  /** The keys of the shapes at its ends. */
  source: string;
  target: string;
  port: string;
  targetPort: string;
  /** One wire of each queue carries its pill. */
  pill: boolean;
}

/** All that the canvas draws. */
export interface Scene {
  /** By key: a processor's id, or `groupKey` or `noteKey` of another. */
  shapes: Map<string, Shape>;
  wires: Wire[];
  /** The key of the folded group that hides a processor. */
  hiddenIn: Map<string, string>;
}

// No id has a colon in it.
export const groupKey = (id: string): string => `group:${id}`;
export const noteKey = (id: string): string => `note:${id}`;

export const isSolid = ({ kind }: Shape): boolean => kind === 'processor' || kind === 'folded';

/** What is connected or discarded keeps its port, even if the relationship is gone or the type is unknown. */
export function portsOf(processor: FlowProcessor, connected: string[]): Port[] {
  const type = typeOf(processor);
  const { discard = [] } = processor;
  const stateOf = (name: string): Port['state'] => {
    if (connected.includes(name)) return 'connected';
    if (discard.includes(name)) return 'discarded';
    return !type || mayStayOpen(type, name) ? 'open' : 'unhandled';
  };
  return [...new Set([...relationshipNames(processor), ...connected, ...discard])].map((name) => ({
    name,
    state: stateOf(name),
  }));
}

/** As with relationships, an input that is connected keeps its port even if the type lacks it. */
function inputPortsOf(type: ProcessorType | undefined, fed: string[]): InputPort[] {
  const inputs = type?.inputs;
  if (!inputs && fed.every((name) => name === ''))
    return type?.form !== 'source' || fed.length > 0 ? [PLAIN_INPUT] : [];
  const isAny = inputs === 'any';
  const declared = isAny ? (fed.length > 0 ? [] : ['']) : (inputs ?? []);
  const ports = [...new Set([...declared, ...fed])].map(
    (name): InputPort => ({
      name,
      label: name || (isAny ? DEFAULT_INPUT : ''),
      state: fed.includes(name) ? 'connected' : 'unhandled',
    }),
  );
  return isAny && fed.length > 0 ? [...ports, { name: NEW_INPUT, label: '+ table', state: 'open' }] : ports;
}

function processorShapes(flow: Flow): Map<string, Shape> {
  const connected = new Map<string, string[]>();
  for (const connection of flow.connections)
    connected.set(connection.from, [...(connected.get(connection.from) ?? []), ...carriedBy(connection)]);
  const fed = new Map<string, string[]>();
  const positions = positionsOf(flow);
  // Tables are listed as their sources stand, so that their wires do not cross.
  const top = ({ from }: Connection): number => positions.get(from)?.y ?? 0;
  for (const { to, input = '' } of flow.connections.toSorted((a, b) => top(a) - top(b)))
    fed.set(to, [...(fed.get(to) ?? []), input]);
  const shapes = new Map<string, Shape>();
  for (const [id, processor] of Object.entries(flow.processors)) {
    const inputs = inputPortsOf(typeOf(processor), fed.get(id) ?? []);
    const ports = portsOf(processor, connected.get(id) ?? []);
    const { x = 0, y = 0 } = positions.get(id) ?? {};
    shapes.set(id, {
      kind: 'processor',
      id,
      x,
      y,
      width: NODE_WIDTH,
      height: nodeHeight(Math.max(inputs.length, ports.length)),
      inputs,
      ports,
    });
  }
  return shapes;
}

function build(flow: Flow): Scene {
  const shapes = processorShapes(flow);
  const hiddenIn = new Map<string, string>();
  for (const [id, group] of Object.entries(flow.layout?.groups ?? {})) {
    const members = group.processors.flatMap((member) => shapes.get(member) ?? []);
    if (members.length === 0) continue;
    const { x, y, width, height } = boundsOf(members);
    if (group.folded) {
      shapes.set(groupKey(id), {
        kind: 'folded',
        id,
        x,
        y,
        width: NODE_WIDTH,
        height: nodeHeight(1),
        inputs: [PLAIN_INPUT],
        ports: [{ name: 'out', state: 'open' }],
      });
      for (const member of members) {
        shapes.delete(member.id);
        hiddenIn.set(member.id, groupKey(id));
      }
    } else {
      const { margin, header } = FRAME;
      shapes.set(groupKey(id), {
        kind: 'frame',
        id,
        x: x - margin,
        y: y - margin - header,
        width: width + 2 * margin,
        height: height + 2 * margin + header,
        inputs: [],
        ports: [],
      });
    }
  }
  for (const [id, { x, y, width, height }] of Object.entries(flow.layout?.notes ?? {})) {
    shapes.set(noteKey(id), { kind: 'note', id, x, y, width, height, inputs: [], ports: [] });
  }

  const obstacles = [...shapes.values()].filter(isSolid);
  const wires = new Map<string, Wire>();
  const withPill = new Set<string>();
  for (const connection of flow.connections) {
    const { from, to, input } = connection;
    const [source, target] = [hiddenIn.get(from) ?? from, hiddenIn.get(to) ?? to];
    const [start, end] = [shapes.get(source), shapes.get(target)];
    if (!start || !end || (start === end && start.kind === 'folded')) continue;
    const queue = connectionQueue(connection);
    const targetPort = end.kind === 'folded' ? '' : (input ?? '');
    for (const relationship of carriedBy(connection)) {
      const id = `${queue}:${relationship}${input === undefined ? '' : `:${input}`}`;
      const port = start.kind === 'folded' ? 'out' : relationship;
      const way = route(
        start,
        start.ports.findIndex(({ name }) => name === port),
        end,
        obstacles,
        end.inputs.findIndex(({ name }) => name === targetPort),
      );
      if (!wires.has(id))
        wires.set(id, {
          id,
          queue,
          from,
          to,
          input,
          relationship,
          source,
          target,
          port,
          targetPort,
          pill: !withPill.has(queue),
          ...way,
        });
      withPill.add(queue);
    }
  }
  return { shapes, wires: [...wires.values()], hiddenIn };
}

let last: { flow: Flow; scene: Scene } | undefined;

export function sceneOf(flow: Flow): Scene {
  if (last?.flow !== flow) last = { flow, scene: build(flow) };
  return last.scene;
}
