import { originOf } from '@millrace/flow';
import type { Outcome, StoryStep } from '@millrace/flow/api';
import { CircleAlert, CircleCheck, CircleSlash, Clock, type LucideIcon, Split, Trash2 } from 'lucide-react';
import type { ReactElement } from 'react';
import type { Mark } from '../../components/records/fields.ts';
import { Badge, type Tone } from '../../ui/index.ts';

export const OUTCOMES: Record<Outcome, { label: string; icon: LucideIcon; tone: Tone }> = {
  delivered: { label: 'Delivered', icon: CircleCheck, tone: 'ok' },
  queued: { label: 'Queued', icon: Clock, tone: 'accent' },
  failed: { label: 'Failed', icon: CircleAlert, tone: 'danger' },
  discarded: { label: 'Discarded', icon: CircleSlash, tone: 'neutral' },
  dropped: { label: 'Removed', icon: Trash2, tone: 'warn' },
  transformed: { label: 'Transformed', icon: Split, tone: 'neutral' },
};

export function OutcomeBadge({ outcome }: { outcome: Outcome }): ReactElement {
  const { label, icon, tone } = OUTCOMES[outcome];
  return (
    <Badge tone={tone} icon={icon}>
      {label}
    </Badge>
  );
}

/** How a step is a field's origin: by what it did to the field, or by being the record's first. */
export const ORIGINS: Record<Mark | 'first', { verb: string; sentence: string }> = {
  first: { verb: 'brought', sentence: 'came with the record from' },
  added: { verb: 'set', sentence: 'was set by' },
  changed: { verb: 'changed', sentence: 'was last changed by' },
  removed: { verb: 'removed', sentence: 'was removed by' },
};

const EVENTS: Record<StoryStep['event'], string> = {
  received: 'Received',
  created: 'Created',
  modified: 'Changed',
  routed: 'Routed',
  passed: 'Passed on',
  sent: 'Written',
  failed: 'Failed',
  transformed: 'Made into new records',
  retried: 'Retried',
  replayed: 'Replayed',
  dropped: 'Removed from the queue',
};

/** What a step did, in a few words. */
export function eventText({ event, relationship, discarded, attributes }: StoryStep): string {
  const origin = event === 'received' && originOf(attributes);
  const source = origin ? ` from ${origin}` : '';
  const isPlain = relationship === undefined || relationship === 'success' || relationship === 'failure';
  const way = isPlain ? '' : `${event === 'routed' ? '' : ', sent'} to ${relationship}`;
  return `${EVENTS[event]}${source}${way}${discarded ? ', discarded' : ''}`;
}
