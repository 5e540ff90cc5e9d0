import type { Deed } from '../access/audit.ts';
import type { Visitor } from './access.ts';

type Fields = Record<string, unknown>;

/** Named one by one, so that no secret, setting or record of a new route reaches the audit list. */
const TOLD_OF_REQUEST = [
  'processors',
  'processor',
  'fresh',
  'template',
  'name',
  'role',
  'action',
  'state',
  'nextFetch',
  'priority',
];
const TOLD_OF_ANSWER = ['retried', 'dropped', 'replayed', 'removed', 'discarded'];

const pick = (fields: Fields, names: string[]): [string, unknown][] => names.map((name) => [name, fields[name]]);

/** A request that was carried out, as the audit list tells it. `parts` are those of its path. */
export function deedOf(
  action: string,
  { name: who, via }: Visitor,
  { flow, ...parts }: Fields,
  body: unknown,
  answer: unknown,
): Deed | undefined {
  const [asked = {}, answered = {}] = [body, answer] as (Fields | undefined)[];
  if (asked.dryRun) return undefined;
  const isDocument = 'flow' in answered && 'version' in answered;
  const { id: datasource, item: url, ...others } = parts;
  const facts = [
    ...Object.entries({ datasource, ...others }),
    ...pick(asked, TOLD_OF_REQUEST),
    ...pick(answered, isDocument ? ['version'] : TOLD_OF_ANSWER),
    // Last, since a long one is cut off.
    ...Object.entries({ url }),
  ];
  const detail = facts.flatMap(([name, value]) => (value === undefined || value === false ? [] : `${name}: ${value}`));
  return { who, via, action, flow: (isDocument ? answered.id : flow) as string | undefined, detail: detail.join(', ') };
}
