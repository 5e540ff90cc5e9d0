import { queueOwner } from '@millrace/flow';
import { parentIds, recordId, unpackRows } from '@millrace/records/layout';
import { childOrigins } from '@millrace/sdk';
import type { Archive } from '../../provenance/archive.ts';
import type { BaseHistory, PastStep } from '../../provenance/base-history.ts';
import type { QueueEntry } from '../commit/committer.ts';
import type { Deployment } from '../plan/deployment.ts';

/** A record, or one that was made from it, at a processor. */
export interface Sighting {
  processor: string;
  origin: string;
}

/** What became of a record, and of those that were made from it, from a processor on. */
export interface Past {
  /** Where one was written, counted, or let through as the first with its key. */
  taken: Sighting[];
  /** The copies that are queued or held. */
  pending: (Sighting & { entry: QueueEntry; row: number })[];
  isSuperseded?: boolean;
  /** A step made records from it in a commit of their own, so they cannot be matched with those of a replay. */
  isUntraceable?: boolean;
}

/** By row, a record's origin and the past that it belongs to. */
export type Family = Map<number, { origin: string; past: Past }>;

/** Follows records through history and the queues. */
export class PastFinder {
  private readonly downstream: Set<string>;

  constructor(
    private readonly deployment: Deployment,
    private readonly archive: Archive,
    private readonly processor: string,
    private readonly queuedByBase: ReadonlyMap<string, QueueEntry[]>,
  ) {
    this.downstream = deployment.graph.downstream(processor);
  }

  /** Fills in the pasts of these rows. */
  async follow(history: BaseHistory, family: Family): Promise<void> {
    const { deployment, downstream } = this;
    for (const entry of this.queuedByBase.get(history.id) ?? []) {
      const processor = queueOwner(entry.queue);
      if (!downstream.has(processor) && !deployment.graph.downstream(processor).has(this.processor)) continue;
      for (const row of unpackRows(entry.item.rows)) {
        const member = family.get(row);
        member?.past.pending.push({ processor, origin: member.origin, entry, row });
      }
    }
    for (const step of history.steps) {
      const { processor, isSuperseded } = step.step;
      if (isSuperseded) for (const row of step.input.rows) Object.assign(family.get(row)?.past ?? {}, { isSuperseded });
      for (const row of downstream.has(processor) ? this.rowsTaken(step) : []) {
        const member = family.get(row);
        member?.past.taken.push({ processor, origin: member.origin });
      }
    }
    const byId = new Map(Array.from(family, ([row, member]) => [recordId(history.id, row), member]));
    const ownTraces = new Set(history.steps.map(({ ref }) => ref[0]));
    // A step whose records are its own state's is where a record's way ends.
    for (const { base, processor, arrival } of await this.archive.offspringOf(history)) {
      if (!downstream.has(processor) || deployment.traits(processor).hasRunState) continue;
      const parents = parentIds(arrival?.parents);
      const children: Family = new Map();
      for (const [row, origin] of childOrigins(parents, (id) => byId.get(id)?.origin).entries()) {
        const { past } = byId.get(parents[row]?.[0] ?? '') ?? {};
        if (!origin || !past) continue;
        children.set(row, { origin, past });
        past.isUntraceable ||= !ownTraces.has(base.split('-')[0] as string);
      }
      const theirs = children.size > 0 && (await this.archive.historyOf(base));
      if (theirs) await this.follow(theirs, children);
    }
  }

  private rowsTaken({ step, input, edit }: PastStep): readonly number[] {
    const { processor, kind, arrival } = step;
    const definition = this.deployment.definition(processor);
    if (arrival || (kind !== 'step' && kind !== 'sink') || !definition) return [];
    if ('firstGoesTo' in definition && definition.firstGoesTo) return edit.routes.get(definition.firstGoesTo) ?? [];
    const { isKeyed, hasRunState } = this.deployment.traits(processor);
    const isWriter = this.deployment.writes(processor) && !isKeyed;
    if (!isWriter && !hasRunState) return [];
    const left = new Set(isWriter ? edit.routes.get('failure') : [...edit.routes.values()].flat());
    return input.rows.filter((row) => !left.has(row));
  }
}
