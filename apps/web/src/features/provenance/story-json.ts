import type { Story } from '@millrace/flow/api';
import { decodeValue, diffValues, stringify } from '@millrace/records';

const decoded = (text: string | undefined): unknown => (text === undefined ? undefined : decodeValue(text));

/** A story to keep or pass on. Its records are objects with every digit, and each step has its changes. */
export function storyJson({ record, steps, parents, children, ...about }: Story): string {
  const family = ({ total, records }: Story['parents']): object => ({
    total,
    records: records.map((relative) => ({ ...relative, record: decoded(relative.record) })),
  });
  const told = steps.map(({ before, after, ...step }) => ({
    ...step,
    changes: before === undefined ? [] : diffValues(decodeValue(before), decodeValue(after)),
    record: decoded(after),
  }));
  const story = {
    ...about,
    record: decoded(record),
    steps: told,
    parents: family(parents),
    children: family(children),
  };
  return `${stringify(story, '  ')}\n`;
}
