import {
  type Box,
  boundsOf,
  carriedBy,
  connectionQueue,
  type Flow,
  type FlowProcessor,
  type Link,
  mayStayOpen,
  NODE_WIDTH,
  nodeHeight,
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

export interface Shape extends Box {
  kind: 'processor' | 'frame' | 'folded' | 'note';
  /** The processor's, group's or note's id. */
  id: string;
  input: boolean;
  ports: Port[];
}

export interface Wire extends Link, Route {
  id: string;
  queue: string;
  /** The keys of the shapes at its ends. */
  source: string;
  target: string;
  port: string;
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

function processorShapes(flow: Flow): Map<string, Shape> {
  const connected = new Map<string, string[]>();
  for (const connection of flow.connections)
    connected.set(connection.from, [...(connected.get(connection.from) ?? []), ...carriedBy(connection)]);
  const fed = new Set(flow.connections.map(({ to }) => to));
  const positions = positionsOf(flow);
  const shapes = new Map<string, Shape>();
  for (const [id, processor] of Object.entries(flow.processors)) {
    const type = typeOf(processor);
    const ports = portsOf(processor, connected.get(id) ?? []);
    const { x = 0, y = 0 } = positions.get(id) ?? {};
    shapes.set(id, {
      kind: 'processor',
      id,
      x,
      y,
      width: NODE_WIDTH,
      height: nodeHeight(ports.length),
      input: type?.form !== 'source' || fed.has(id),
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
        input: true,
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
        input: false,
        ports: [],
      });
    }
  }
  for (const [id, { x, y, width, height }] of Object.entries(flow.layout?.notes ?? {})) {
    shapes.set(noteKey(id), { kind: 'note', id, x, y, width, height, input: false, ports: [] });
  }

  const obstacles = [...shapes.values()].filter(isSolid);
  const wires = new Map<string, Wire>();
  const withPill = new Set<string>();
  for (const connection of flow.connections) {
    const { from, to } = connection;
    const [source, target] = [hiddenIn.get(from) ?? from, hiddenIn.get(to) ?? to];
    const [start, end] = [shapes.get(source), shapes.get(target)];
    if (!start || !end || (start === end && start.kind === 'folded')) continue;
    const queue = connectionQueue(connection);
    for (const relationship of carriedBy(connection)) {
      const id = `${queue}:${relationship}`;
      const port = start.kind === 'folded' ? 'out' : relationship;
      const way = route(
        start,
        start.ports.findIndex(({ name }) => name === port),
        end,
        obstacles,
      );
      if (!wires.has(id))
        wires.set(id, { id, queue, from, to, relationship, source, target, port, pill: !withPill.has(queue), ...way });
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
