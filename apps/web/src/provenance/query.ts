import { outcomeSchema, type Search } from '@millrace/flow/api';

export const PERIODS = {
  '5m': { label: 'Last 5 minutes', ms: 300_000 },
  '1h': { label: 'Last hour', ms: 3_600_000 },
  '24h': { label: 'Last 24 hours', ms: 86_400_000 },
  '7d': { label: 'Last 7 days', ms: 604_800_000 },
};

const KEYS = ['where', 'flow', 'processor', 'outcome', 'period', 'record', 'of'] as const;

/** A search and its open story, as an address spells them. `of` is the flow of the open `record`. */
export type ProvenanceQuery = Partial<Record<(typeof KEYS)[number], string>>;

export function readQuery(parameters: URLSearchParams): ProvenanceQuery {
  return Object.fromEntries(KEYS.map((key) => [key, parameters.get(key) || undefined]));
}

/** What to ask the engine now. A value that an edited address gets wrong is left out. */
export function searchFor({ where, flow, processor, outcome, period }: ProvenanceQuery): Search {
  const span = Object.entries(PERIODS).find(([name]) => name === period)?.[1].ms;
  return {
    where: where || undefined,
    flow,
    processor,
    outcome: outcomeSchema.safeParse(outcome).data,
    since: span === undefined ? undefined : new Date(Date.now() - span).toISOString(),
  };
}
