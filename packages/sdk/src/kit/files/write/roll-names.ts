/** The state's key for the last number given under a fixed path. It goes on even if the files are taken away. */
export const COUNTER = 'rolled';
export type Counter = { series: string; last: number };

const ENDING = /(\.[^.]*)?(\.gz)?$/i;
const NUMBERED = /^(.*)-(\d{6,})((?:\.[^./\\]*)?(?:\.gz)?)$/i;

export function numberedName(name: string, number: number): string {
  return name.replace(ENDING, (ending) => `-${String(number).padStart(6, '0')}${ending}`);
}

/** For `out-000002.csv`, that is `out.csv` and 2. */
export function seriesOf(file: string): { series: string; number: number } | undefined {
  const [, stem, number, ending] = NUMBERED.exec(file) ?? [];
  return number ? { series: `${stem}${ending}`, number: Number(number) } : undefined;
}
