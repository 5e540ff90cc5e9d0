import { readFileSync } from 'node:fs';
import { expect, type Locator, type Page } from '@playwright/test';
import type { Editor } from './editor.ts';
import type { Engine } from './engine.ts';

export const LOANS = [
  '{"loan":1,"branch":"N","reader":{"email":"ines@example.org"},"title":"Tides"}',
  '{"loan":2,"branch":"S","reader":{"email":"omar@example.org"},"title":"Maps"}',
  '{"loan":3,"branch":"N","reader":"walk-in","title":"Bees"}',
  '{"loan":4,"branch":"X","reader":{"email":"yuki@example.org"},"title":"Clocks"}',
];

/** Library loans from a file, through a lookup and an Omit, to a file. It needs no database. */
export function loansFlow() {
  return {
    millrace: 1,
    name: 'Loans',
    services: {
      towns: { type: 'SimpleKeyValueLookupService', name: 'Towns', config: { entries: { N: 'Leiden', S: 'Breda' } } },
    } as Record<string, Record<string, unknown>>,
    processors: {
      read: { type: 'ReadFile', name: 'Read loans', config: { path: 'loans.jsonl' } },
      town: {
        type: 'LookupRecord',
        name: 'Find town',
        config: { service: 'towns', keys: { branch: 'branch' }, resultPath: 'town' },
      },
      hide: { type: 'Omit', name: 'Hide email', config: { fields: ['reader.email'] } },
      save: { type: 'WriteFile', name: 'Save loans', config: { path: 'out.jsonl' } },
    } as Record<string, { type: string; name: string; config: Record<string, unknown> }>,
    connections: [
      { from: 'read', to: 'town' },
      { from: 'town', to: 'hide' },
      { from: 'hide', to: 'save' },
    ] as Record<string, unknown>[],
  };
}

export function writeLoans(engine: Engine, flow = loansFlow(), lines = LOANS): void {
  engine.write('loans.jsonl', `${lines.join('\n')}\n`);
  engine.write('loans.json', flow);
}

export function flowState(page: Page): Locator {
  return page.getByRole('status', { name: 'Flow state' });
}

/** Opens the loans flow and runs it to its end. Clicks are counted from there. */
export async function runLoans(editor: Editor): Promise<void> {
  await editor.open('/flows/loans');
  await editor.startFlow();
  await expect(flowState(editor.page)).toHaveText('Finished');
  editor.clicks = 0;
}

export function region(page: Page, name: string): Locator {
  return page.getByRole('region', { name, exact: true });
}

export function dataTab(page: Page, name: string): Locator {
  return page.getByRole('tablist', { name: 'Data' }).getByRole('tab', { name });
}

/** A field's cells in a table, or its line in a tree. */
export function field(within: Locator, path: string): Locator {
  return within.locator(`[data-path="${path}"]`);
}

/** The text of the file that this click downloads. */
export async function downloadBy(target: Locator): Promise<string> {
  const [download] = await Promise.all([target.page().waitForEvent('download'), target.click()]);
  return readFileSync(await download.path(), 'utf8');
}
