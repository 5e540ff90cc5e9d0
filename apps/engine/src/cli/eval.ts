import { builtIn } from '@millrace/processors';
import { PathError, stringify, type Value } from '@millrace/records';
import { compileFieldPath, languageOf, Template } from '@millrace/records/languages';
import { Batch, outputOf, StepBatch } from '@millrace/records/layout';
import { decodeChunk, Fault, MemoryState, type SourceDefinition } from '@millrace/sdk';
import { say } from '../log.ts';
import { Contexts, newWriteCounts } from '../runtime/stage/contexts.ts';
import { UserError } from '../user-error.ts';
import { harmless } from '../wording.ts';
import { EXIT_FAILED, EXIT_INVALID, printLines } from './output.ts';

type Read = (batch: Batch, index: number) => Value;

function compile(text: string): Read {
  if (languageOf(text) === 'expression') {
    const template = new Template(text);
    return (batch, index) => template.text(batch, index);
  }
  const path = compileFieldPath(text);
  return (batch, index) => path.values(batch, index);
}

/** Each batch that ReadFile makes of a file, with no flow around it. */
async function* batchesOf(file: string, onUnreadable: (records: Batch) => void): AsyncIterable<Batch> {
  const source = builtIn.processors.get('ReadFile') as SourceDefinition<unknown>;
  const parsed = source.config.safeParse({ path: file });
  if (!parsed.success) throw new UserError('invalid', 'invalid_file', `${file}: ${parsed.error.issues[0]?.message}`);
  const contexts = new Contexts({ services: {}, folder: process.cwd(), confinement: undefined, secrets: [] }, builtIn, {
    writeCounts: newWriteCounts(),
    remark: ({ message }) => say(harmless(message)),
    defaultOf: () => Promise.reject(new Error('Reading a file needs no database.')),
  });
  const start = { state: new MemoryState(), run: 1, position: undefined, previousPosition: undefined, sampling: false };
  try {
    for await (const chunk of source.read(parsed.data, { ...contexts.of('eval'), ...start })) {
      const { records, unreadable } = await decodeChunk(source, chunk, parsed.data);
      if (unreadable) onUnreadable(unreadable);
      yield records;
    }
  } catch (error) {
    throw error instanceof Fault ? new UserError('failed', error.code, error.message) : error;
  } finally {
    await contexts.close();
  }
}

export async function evaluate(
  text: string,
  file: string | undefined,
  attributes: Record<string, string>,
): Promise<number> {
  let read: Read;
  try {
    read = compile(text);
  } catch (error) {
    if (!(error instanceof PathError)) throw error;
    say(`${error.message}. [syntax_error]\n  ${text.replace(/\s/g, ' ')}\n  ${'^'.padStart(error.column)}`);
    return EXIT_INVALID;
  }

  let status = 0;
  const report = (failed: Batch, placeOf: (index: number) => string = () => ''): void => {
    for (const index of failed.rows.keys()) {
      const { 'error.message': message, 'error.code': code } = failed.attributesOf(index);
      say(harmless(`${placeOf(index)}${message} [${code}]`));
      status = EXIT_FAILED;
    }
  };
  async function* lines(): AsyncIterable<string> {
    let seen = 0;
    for await (const input of file === undefined ? [Batch.of([{}])] : batchesOf(file, report)) {
      const batch = new StepBatch(input, { base: 'eval', delivery: 'eval' });
      for (const [name, value] of Object.entries(attributes)) batch.setAttributeAll(name, value);
      const results: string[] = [];
      batch.each((index) => results.push(stringify(read(batch, index))));
      if (results.length > 0) yield results.join('\n');
      const failed = outputOf(input, batch.toEdit(), 'failure');
      report(failed, (index) => `Record ${seen + input.rows.indexOf(failed.rows[index] ?? 0) + 1}: `);
      seen += input.size;
    }
  }
  await printLines(lines());
  return status;
}
