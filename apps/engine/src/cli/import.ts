import { readFileSync, statSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, parse } from 'node:path';
import {
  type Catalogue,
  type Flow,
  flowPorts,
  formatFlow,
  isError,
  REPORTED_PROBLEMS,
  reportLines,
} from '@millrace/flow';
import { type Imported, ImportRefusal, MAX_IMPORT_BYTES, nifiImporter } from '@millrace/importers';
import { builtIn } from '@millrace/processors';
import { whyUnreadable } from '../flows/checked-file.ts';
import { prepareFlow } from '../flows/prepare.ts';
import { say } from '../log.ts';
import { UserError } from '../user-error.ts';
import { counted, harmless } from '../wording.ts';
import { printLines } from './output.ts';

export interface ImportOptions {
  output?: string;
  force?: boolean;
  report?: string;
}

/** Throws an ImportRefusal. */
export function readImportFile(file: string): string {
  try {
    if (statSync(file).size <= MAX_IMPORT_BYTES) return readFileSync(file, 'utf8');
  } catch (error) {
    throw new ImportRefusal('unreadable_file', `${file} cannot be read: ${whyUnreadable(error)}.`);
  }
  throw new ImportRefusal('too_large', `${file} is over ${MAX_IMPORT_BYTES / 2 ** 20} MB. Import it in parts.`);
}

async function write(file: string, text: string, flag: 'w' | 'wx'): Promise<void> {
  try {
    await mkdir(dirname(file), { recursive: true });
    await writeFile(file, text, { flag });
  } catch (error) {
    const { code, syscall, message } = error as NodeJS.ErrnoException;
    if (code !== 'EEXIST' || syscall !== 'open') {
      throw new UserError('invalid', 'unwritable_file', `Cannot write ${file}: ${message}.`);
    }
    throw new UserError('invalid', 'file_exists', `${file} exists. Choose another name, or replace it with --force.`);
  }
}

/** What to say of a flow that is valid. */
function readiness(flow: Flow): string {
  const disabled = Object.values(flow.processors).filter((processor) => processor.disabled).length;
  if (disabled > 0)
    return `It is valid, but has ${counted(disabled, 'disabled processor')}. See the report before you run it.`;
  const hasPorts = Object.values(flowPorts(flow)).flat().length > 0;
  return hasPorts ? 'It has ports, so use it as a SubFlow step in another flow.' : 'It is ready to run.';
}

/** Writes the flow that `convert` makes, and prints the report. A flow that still needs work is no failure. */
export async function runImport(
  convert: (catalogue: Catalogue) => Promise<Imported>,
  { output, force, report: reportFile }: ImportOptions,
): Promise<number> {
  const { flow, report } = await convert(builtIn.catalogue()).catch((error) => {
    if (!(error instanceof ImportRefusal)) throw error;
    throw new UserError('invalid', error.code, `Nothing was imported. ${harmless(error.message)}`);
  });
  if (output) await write(output, formatFlow(flow), force ? 'w' : 'wx');
  else await printLines([formatFlow(flow).trimEnd()]);
  const errors = prepareFlow({ file: output ?? 'flow.json', flow, registry: builtIn }).problems.filter(isError);
  for (const { code, message } of errors) {
    if (!REPORTED_PROBLEMS.includes(code)) report.findings.push({ kind: 'manual', subject: flow.name, message });
  }
  if (reportFile) await write(reportFile, `${JSON.stringify(report, null, 2)}\n`, 'w');

  for (const line of reportLines(report)) say(harmless(line));
  const size = counted(Object.keys(flow.processors).length, 'processor');
  say(`Imported the ${report.source}${output ? ` as ${output}` : ''}, with ${size}.`);
  const remaining = `It cannot run yet: "millrace validate" and the editor show ${counted(errors.length, 'problem')}.`;
  say(errors.length > 0 ? remaining : readiness(flow));
  return 0;
}

export function importNifi(file: string, options: ImportOptions): Promise<number> {
  return runImport(
    async (catalogue) => nifiImporter.convert(readImportFile(file), catalogue, parse(file).name),
    options,
  );
}
