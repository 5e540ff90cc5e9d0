import { expect } from 'vitest';

/** Reads in.csv. Until `dateOrder` is set, the rows whose day is `03/04/2026` fail at "convert". */
export const converting = (dateOrder?: string) => ({
  read: { type: 'ReadFile', config: { path: 'in.csv' } },
  convert: { type: 'UpdateRecord', config: { types: { amount: 'integer', day: 'date' }, dateOrder } },
});

export const [CLEAR, AMBIGUOUS] = ['2026-01-20', '03/04/2026'];

export const salesCsv = (rows: [key: string | number, amount: number, day: string][]): string =>
  `key,amount,day\n${rows.map((row) => `${row.join()}\n`).join('')}`;

export const totals = { type: 'Collect', config: { key: ['key'], gather: false, sum: ['amount'] } };

interface Runner {
  run(command: string): Promise<{ status: number; stderr: string }>;
}

export async function expectStatus(terminal: Runner, command: string, expected: number): Promise<string> {
  const { status, stderr } = await terminal.run(command);
  expect(status, `${command}\n${stderr}`).toBe(expected);
  return stderr;
}
