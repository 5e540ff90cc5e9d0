import { readdir, readFile, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { errorAt, MAX_FLOW_BYTES, type Problem } from '@millrace/flow';
import { type FlowTest, readTestFile, TEST_FILE_ENDING, type TestFile } from '@millrace/flow/test-file';
import type { Registry } from '@millrace/sdk';
import { checkFlow, problemLines } from '../flows/checked-file.ts';
import { UserError } from '../user-error.ts';
import { judge, observe, type TestedFlow } from './run-test.ts';

export interface TestResult {
  name: string;
  /** `invalid` could not be run. */
  outcome: 'passed' | 'failed' | 'invalid';
  lines: string[];
  seconds: number;
}

export function testFileOf(flowFile: string): string {
  return flowFile.replace(/(\.json)?$/, TEST_FILE_ENDING);
}

export async function loadTestFile(path: string): Promise<{ file?: TestFile; problems: Problem[] }> {
  try {
    if ((await stat(path)).size <= MAX_FLOW_BYTES) return readTestFile(await readFile(path, 'utf8'));
    return { problems: [errorAt([], 'too_large', `A test file holds at most ${MAX_FLOW_BYTES / 2 ** 20} MB.`)] };
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    return { problems: [errorAt([], 'unreadable_file', code === 'ENOENT' ? 'There is no such file.' : message)] };
  }
}

async function* testFilesIn(folder: string): AsyncIterable<string> {
  const entries = (await readdir(folder, { withFileTypes: true })).sort((a, b) => (a.name < b.name ? -1 : 1));
  for (const entry of entries.filter(({ name }) => !name.startsWith('.') && name !== 'node_modules')) {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) yield* testFilesIn(path);
    else if (path.endsWith(TEST_FILE_ENDING)) {
      // Other tools name their files so too. Beside a flow, though, it is ours with a slip in it.
      const isForeign = (await loadTestFile(path)).problems[0]?.code === 'not_a_test_file';
      if (!isForeign || entries.some(({ name }) => name !== entry.name && testFileOf(name) === entry.name)) yield path;
    }
  }
}

/** A folder stands for the test files under it, and a flow for the one beside it. */
export async function findTestFiles(paths: string[]): Promise<string[]> {
  const found = new Set<string>();
  for (const path of paths) {
    const stats = await stat(path).catch(() => undefined);
    if (!stats) throw new UserError('invalid', 'no_tests', `There is no file or folder ${path}.`);
    if (stats.isDirectory()) for await (const file of testFilesIn(path)) found.add(file);
    else found.add(join(path.endsWith(TEST_FILE_ENDING) ? path : testFileOf(path)));
  }
  if (found.size > 0) return [...found];
  throw new UserError('invalid', 'no_tests', `There is no file named *${TEST_FILE_ENDING} in ${paths.join(', ')}.`);
}

async function resultOf(name: string, run: () => Promise<string[]>): Promise<TestResult> {
  const began = performance.now();
  const ended = (outcome: TestResult['outcome'], lines: string[]): TestResult => ({
    name,
    outcome,
    lines,
    seconds: (performance.now() - began) / 1000,
  });
  try {
    const lines = await run();
    return ended(lines.length > 0 ? 'failed' : 'passed', lines);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return ended('invalid', error.problems ? error.message.split('\n') : [`${error.message} [${error.code}]`]);
  }
}

async function open(testFile: string, registry: Registry): Promise<{ tested: TestedFlow; tests: FlowTest[] }> {
  const refusal = (file: string, problems: Problem[]): UserError =>
    new UserError('invalid', 'invalid_test', problemLines({ file, problems }).join('\n'), problems);
  const { file: written, problems } = await loadTestFile(testFile);
  if (!written) throw refusal(testFile, problems);
  const file = join(dirname(testFile), written.flow ?? `${basename(testFile, TEST_FILE_ENDING)}.json`);
  const { flow, subFlows, problems: ofFlow } = await checkFlow({ file, registry });
  // What depends on parameters is judged with each test's own.
  const flaws = ofFlow.filter(({ code }) => !flow || /_key$/.test(code));
  if (!flow || !subFlows || flaws.length > 0) throw refusal(file, flaws);
  return { tested: { file, flow, subFlows, registry, testFile }, tests: written.tests };
}

/** Runs those of a file's tests that `isChosen`. A file that cannot be used gives one result, which says why. */
export async function* runTestFile(
  testFile: string,
  registry: Registry,
  isChosen = (_name: string): boolean => true,
): AsyncIterable<TestResult> {
  const opening = open(testFile, registry);
  const ofFile = await resultOf(basename(testFile), () => opening.then(() => []));
  if (ofFile.outcome === 'invalid') return yield ofFile;
  const { tested, tests } = await opening;
  for (const test of tests.filter(({ name }) => isChosen(name))) {
    yield resultOf(test.name, async () => judge(test, await observe(tested, test)));
  }
}
