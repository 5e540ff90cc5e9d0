import { existsSync, statSync } from 'node:fs';
import path from 'node:path';
import { parseEnv } from 'node:util';
import { importSugarcube, type Surroundings } from '@millrace/importers';
import { type ImportOptions, readImportFile, runImport } from './import.ts';

/** Sugarcube's paths start at the working directory, and a flow's at its own folder. */
function surroundingsOf(flowFile: string): Surroundings {
  const hasDotEnv = existsSync('.env') && statSync('.env').isFile();
  return {
    readFile: readImportFile,
    rebase: (given) =>
      path.isAbsolute(given) ? given : path.relative(path.dirname(flowFile), given).replaceAll(path.sep, '/') || '.',
    environment: { ...(hasDotEnv && parseEnv(readImportFile('.env'))), ...process.env },
  };
}

export function importPipeline(words: string[], options: ImportOptions): Promise<number> {
  return runImport(
    async (catalogue) => importSugarcube(words, surroundingsOf(options.output ?? 'flow.json'), catalogue),
    options,
  );
}
