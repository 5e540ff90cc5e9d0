import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { isError } from '@millrace/flow';
import { nifiImporter } from '@millrace/importers';
import { builtIn } from '@millrace/processors';
import { expect } from 'vitest';
import { prepareFlow } from '../apps/engine/src/flows/prepare.ts';
import { nifiDefinition } from './nifi-export.ts';
import { keep, Rig } from './rig.ts';

export const converted = (group) => nifiImporter.convert(nifiDefinition(group), builtIn.catalogue(), '').flow;

/** Runs an export. Each link to a processor that it lacks leads to a sink, whose records come back by its name. */
export async function run({ files = {}, ...group }) {
  const rig = new Rig();
  mkdirSync(path.join(rig.folder, 'in'));
  for (const [name, text] of Object.entries(files)) writeFileSync(path.join(rig.folder, 'in', name), text);
  const sinks = [...new Set(group.links.map((link) => [link].flat()[0].split('>')[1]))].filter(
    (id) => !group.processors?.[id],
  );
  const processors = { ...group.processors, ...Object.fromEntries(sinks.map((id) => [id, ['Sink']])) };
  const flow = converted({ ...group, processors });
  for (const id of sinks) flow.processors[id] = keep(id);
  for (const processor of Object.values(flow.processors)) processor.schedule = undefined;
  const prepared = prepareFlow({ file: rig.file, flow, registry: rig.engine.registry });
  expect(prepared.problems.filter(isError)).toEqual([]);
  await rig.flow.load(prepared, 1);
  await rig.flow.start();
  expect(await rig.finished()).toMatchObject({ held: 0 });
  return Object.defineProperty(rig.kept, 'folder', { value: rig.folder });
}

export const generate = (content, more = {}) => [
  'GenerateFlowFile',
  { 'Custom Text': typeof content === 'string' ? content : JSON.stringify(content), ...more },
];
export const getFile = ['GetFile', { 'Input Directory': 'in' }];
