// Real NiFi exports: each imports with all its processors and labels, in their order on the canvas.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Flow, isError, REPORTED_PROBLEMS, reportSections } from '@millrace/flow';
import { nifiImporter } from '@millrace/importers';
import { builtIn } from '@millrace/processors';
import { prepareFlow } from '../../apps/engine/src/flows/prepare.ts';
import type { NifiFlow } from '../../packages/importers/src/nifi/model.ts';
import { readExport } from '../../packages/importers/src/nifi/read.ts';

function* faultsOf(original: NifiFlow, flow: Flow): Iterable<string> {
  const { positions = {}, notes = {} } = flow.layout ?? {};
  const heightOf = (id: string): number => positions[id]?.y ?? Number.NaN;
  const wanted = original.processors.toSorted((a, b) => (a.position?.y ?? 0) - (b.position?.y ?? 0));
  const names = Object.entries(flow.processors)
    .sort(([a], [b]) => heightOf(a) - heightOf(b))
    .map(([, { name }]) => name)
    .filter((name) => wanted.some((processor) => processor.name === name));
  if (names.join() !== wanted.map(({ name }) => name).join()) yield `From the top, its processors are ${names}`;
  const labels = [original.root, ...original.root.groups].flatMap((group) => group.labels);
  if (Object.keys(notes).length < labels.length) yield 'A label is missing';
  for (const problem of prepareFlow({ file: 'flow.json', flow, registry: builtIn }).problems) {
    if (isError(problem) && !REPORTED_PROBLEMS.includes(problem.code)) yield problem.message;
  }
}

/** Answers whether all exports pass. They name real hosts, so none is run. */
export function checkNifi(folder: string): boolean {
  const files = readdirSync(join(folder, 'nifi-flows')).filter((name) => /\.(json|xml)$/.test(name));
  const passes = (file: string): boolean => {
    const text = readFileSync(join(folder, 'nifi-flows', file), 'utf8');
    const { flow, report } = nifiImporter.convert(text, builtIn.catalogue(), file);
    const faults = [...faultsOf(readExport(text), flow)];
    for (const fault of faults) console.error(`${file}: ${fault}`);
    const sections = reportSections(report).map(({ title, lines }) => `${title}: ${lines.length}`);
    console.log(`${file}: ${faults.length === 0 ? 'passes' : 'fails'} (${sections.join(', ')})`);
    return faults.length === 0;
  };
  return files.map(passes).every(Boolean) && files.length > 0;
}
