import { boundsOf, COLUMN, type Flow, NODE_WIDTH, type Point, portOffset } from '@millrace/flow';
import ELK, { type ElkNode } from 'elkjs/lib/elk-api.js';
import workerUrl from 'elkjs/lib/elk-worker.min.js?url';
import { groupKey, type Shape, sceneOf } from './scene.ts';

const OPTIONS = {
  'elk.algorithm': 'layered',
  'elk.direction': 'RIGHT',
  'elk.hierarchyHandling': 'INCLUDE_CHILDREN',
  'elk.layered.cycleBreaking.strategy': 'DEPTH_FIRST',
  'elk.layered.nodePlacement.strategy': 'NETWORK_SIMPLEX',
  'elk.layered.spacing.nodeNodeBetweenLayers': String(COLUMN - NODE_WIDTH),
  'elk.spacing.nodeNode': '56',
  'elk.spacing.componentComponent': '64',
  'elk.padding': '[top=40,left=16,bottom=16,right=16]',
};

function elkNode(key: string, { width, height, inputs, ports }: Shape): ElkNode {
  return {
    id: key,
    width,
    height,
    layoutOptions: { 'elk.portConstraints': 'FIXED_POS' },
    ports: [
      ...inputs.map(({ name }, index) => ({
        id: `>${key}>${name}`,
        x: 0,
        y: portOffset(index),
        layoutOptions: { 'elk.port.side': 'WEST' },
      })),
      ...ports.map(({ name }, index) => ({
        id: `${key}>${name}`,
        x: width,
        y: portOffset(index),
        layoutOptions: { 'elk.port.side': 'EAST' },
      })),
    ],
  };
}

/** Works out, in a worker, where these processors and folded groups should go. They keep their top left corner. */
export async function layOut(flow: Flow, keys: string[]): Promise<Map<string, Point>> {
  const { shapes, wires } = sceneOf(flow);
  const chosen = new Map([...shapes].filter(([key]) => keys.includes(key)));
  const loose = new Map(Array.from(chosen, ([key, shape]) => [key, elkNode(key, shape)]));
  const frames = Object.entries(flow.layout?.groups ?? {}).flatMap(([id, { processors }]) => {
    const children = processors.flatMap((member) => loose.get(member) ?? []);
    for (const child of children) loose.delete(child.id);
    return children.length > 0 ? { id: groupKey(id), children, layoutOptions: OPTIONS } : [];
  });
  const edges = wires
    .filter(({ source, target }) => source !== target && chosen.has(source) && chosen.has(target))
    .map(({ id, source, port, target, targetPort }) => ({
      id,
      sources: [`${source}>${port}`],
      targets: [`>${target}>${targetPort}`],
      // The main line, from each first port, is the one to keep straight.
      layoutOptions: { 'elk.layered.priority.straightness': chosen.get(source)?.ports[0]?.name === port ? '100' : '1' },
    }));

  const elk = new ELK({ workerUrl });
  const graph = await elk
    .layout({ id: ':root', layoutOptions: OPTIONS, children: [...loose.values(), ...frames], edges })
    .finally(() => elk.terminateWorker());
  const places = (graph.children as ElkNode[]).flatMap(({ id, x = 0, y = 0, children }) =>
    children?.length
      ? children.map((child) => ({ id: child.id, x: x + (child.x ?? 0), y: y + (child.y ?? 0) }))
      : { id, x, y },
  );
  const before = boundsOf([...chosen.values()]);
  const after = boundsOf(places.map((place) => ({ ...place, width: 0, height: 0 })));
  return new Map(places.map(({ id, x, y }) => [id, { x: x - after.x + before.x, y: y - after.y + before.y }]));
}
