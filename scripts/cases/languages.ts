import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { stringify } from '@millrace/records';
import { compileRecordPath, Template } from '@millrace/records/languages';
import { NewRecords } from '@millrace/records/layout';
import { pathWithOwnFunctions, withOwnFunctions } from '../../packages/importers/src/nifi/functions.ts';

interface Case {
  path?: string;
  expression?: string;
  record?: Record<string, never>;
  attributes?: Record<string, string>;
  expected: unknown;
}

function resultOf({ path, expression = '', record = {}, attributes }: Case): unknown {
  const records = new NewRecords();
  records.add(record, { attributes });
  const { batch } = records.toArrival();
  try {
    return path
      ? JSON.parse(stringify(compileRecordPath(pathWithOwnFunctions(path)).values(batch, 0)))
      : new Template(withOwnFunctions(expression)).text(batch, 0);
  } catch (error) {
    return { error: String(error) };
  }
}

/** Answers whether RecordPath and expressions pass all of NiFi's cases, as the importer translates them. */
export function checkLanguages(folder: string): boolean {
  const passes = (file: string): boolean => {
    const cases: Case[] = JSON.parse(readFileSync(join(folder, file), 'utf8'));
    const wrong = cases.filter((each) => !isDeepStrictEqual(resultOf(each), each.expected));
    for (const each of wrong) {
      console.error(
        `${each.path ?? each.expression} gave ${stringify(resultOf(each))}, not ${stringify(each.expected)}`,
      );
    }
    console.log(`${file}: ${cases.length - wrong.length} of ${cases.length} pass`);
    return wrong.length === 0 && cases.length > 0;
  };
  return ['record-path.json', 'expression-language.json'].map(passes).every(Boolean);
}
