import { own } from '@millrace/flow';
import { outcomeSchema, type Search } from '@millrace/flow/api';

export const PERIODS = {
  '5m': { label: 'Last 5 minutes', ms: 300_000 },
  '1h': { label: 'Last hour', ms: 3_600_000 },
  '24h': { label: 'Last 24 hours', ms: 86_400_000 },
  '7d': { label: 'Last 7 days', ms: 604_800_000 },
};

const KEYS = ['where', 'flow', 'processor', 'run', 'outcome', 'period', 'record', 'of'] as const;

/** A search and its open story, as an address spells them. `of` is the flow of the open `record`. */
export type ProvenanceQuery = Partial<Record<(typeof KEYS)[number], string>>;

function periodOf(name: string | undefined): { ms: number } | undefined {
  return own(PERIODS, name ?? '');
}

/** A value that an edited address gets wrong is left out. */
export function readQuery(parameters: URLSearchParams): ProvenanceQuery {
  const query: ProvenanceQuery = Object.fromEntries(KEYS.map((key) => [key, parameters.get(key) || undefined]));
  const { run, outcome, period } = query;
  return {
    ...query,
    run: run?.match(/^[1-9]\d{0,8}$/)?.[0],
    outcome: outcomeSchema.safeParse(outcome).data,
    period: periodOf(period) && period,
  };
}

/** What to ask the engine now. */
export function searchFor({ where, flow, processor, run, outcome, period }: ProvenanceQuery): Search {
  const span = periodOf(period)?.ms;
  const since = span === undefined ? undefined : new Date(Date.now() - span).toISOString();
  return {
    where: where || undefined,
    flow,
    processor,
    run: run ? Number(run) : undefined,
    outcome: outcome as Search['outcome'],
    since,
  };
}
