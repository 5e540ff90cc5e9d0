import { expect, test } from 'vitest';
import type { Catalogue, ProcessorType } from '../catalogue.ts';
import { emptyFlow, type Flow } from '../schema.ts';
import {
  changeProcessorType,
  connect,
  copyFragment,
  disconnect,
  extractSubFlow,
  freeInput,
  mergeFlows,
  pasteFragment,
  removeProcessors,
  setInput,
  splice,
  updateProcessor,
} from './index.ts';

const catalogue: Catalogue = { processors: [], services: [] };
const step = { type: 'Step', config: {} };
const flow: Flow = {
  ...emptyFlow('Orders'),
  processors: { orders: { ...step, after: ['people'] }, people: step, join: step, spare: step },
  connections: [
    { from: 'orders', to: 'join', input: 'left' },
    { from: 'people', to: 'join', input: 'right' },
  ],
};
const wires = ({ connections }: Flow) =>
  connections.map(({ from, to, input = '' }) => `${from}>${to} ${input}`.trim()).sort();
const selfJoin = { from: 'orders', relationship: 'success', to: 'join', input: 'right' };

test('one processor can feed two inputs, and each connection is edited alone', () => {
  const both = connect(flow, selfJoin);
  expect(wires(both)).toEqual(['orders>join left', 'orders>join right', 'people>join right']);
  expect(disconnect(both, selfJoin)).toEqual(flow);
  expect(setInput(both, both.connections[2]!, 'left')).toEqual(flow);
  expect(wires(splice(both, selfJoin, 'spare', 'success', 'first'))).toEqual([
    'orders>join left',
    'orders>spare first',
    'people>join right',
    'spare>join right',
  ]);
});

test('a new connection takes a free input, or a table name of its own', () => {
  expect(freeInput(removeProcessors(flow, ['people']), 'spare', 'join', ['left', 'right'])).toBe('right');
  expect(freeInput(flow, 'orders', 'spare', 'any')).toBeUndefined();
  expect(['2 Read-file', 'left'].map((from) => freeInput(flow, from, 'join', 'any'))).toEqual([
    '_2_read_file',
    'left_2',
  ]);
});

test('a change of type fits the connections to its inputs', () => {
  const as = (from: Flow, inputs: ProcessorType['inputs']) =>
    changeProcessorType(from, 'join', { type: 'Other', config: {}, relationships: [], inputs } as never, undefined);
  expect(wires(as(flow, 'any'))).toEqual(wires(flow));
  expect(wires(as(flow, undefined))).toEqual(['orders>join', 'people>join']);
  expect(wires(as(as(flow, undefined), ['left', 'right']))).toEqual(wires(flow));
});

test('a pasted source waits for the pasted processor, and none for a removed one', () => {
  const copy = copyFragment(flow, { processors: ['orders', 'people', 'join'], notes: [] }, catalogue);
  const pasted = pasteFragment(flow, copy, catalogue);
  expect([pasted.processors.orders!.after, pasted.processors['orders-2']!.after]).toEqual([['people'], ['people-2']]);
  expect(wires(pasted)).toContain('people-2>join-2 right');
  expect(removeProcessors(flow, ['people']).processors.orders).toEqual(step);
});

test('a sub-flow keeps the inputs and the order, or is refused', () => {
  const extract = (...ids: string[]) => extractSubFlow(flow, ids, 'Part', catalogue);
  const outer = (...ids: string[]) => extract(...ids).replaced('part', 'part.json');
  expect(wires(extract('join').subFlow)).toEqual(['left>join left', 'right>join right']);
  expect(wires(outer('join'))).toEqual(['orders>part left', 'people>part right']);
  expect(outer('people').processors.orders!.after).toEqual(['part']);
  expect(wires(outer('people'))).toContain('part>join right');
  expect(outer('orders').processors.part!.after).toEqual(['people']);
  expect(extract('orders', 'people').subFlow.processors.orders!.after).toEqual(['people']);
  expect(() => extract('orders', 'join')).toThrow('"orders" waits for "people"');
});

test('a removal that is not chosen in a merge leaves the order as it was', () => {
  const mine = updateProcessor(flow, 'people', { name: 'Customers' });
  const merged = mergeFlows({ base: flow, mine, theirs: removeProcessors(flow, ['people']) }, catalogue, () => 'mine');
  expect(merged.processors).toEqual(mine.processors);
});
