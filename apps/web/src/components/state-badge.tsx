import type { FlowStatus, ProcessorStatus } from '@millrace/flow/api';
import {
  Ban,
  CalendarClock,
  CircleAlert,
  CircleCheck,
  CircleDashed,
  CirclePause,
  CirclePlay,
  CircleStop,
  Hourglass,
  type LucideIcon,
  RotateCw,
  Terminal,
} from 'lucide-react';
import type { ReactElement } from 'react';
import { Badge, type Tone } from '../ui/index.ts';

export type RunState = FlowStatus['state'] | ProcessorStatus['state'] | 'waiting';

export const STATES: Record<RunState, { label: string; icon: LucideIcon; tone: Tone }> = {
  running: { label: 'Running', icon: CirclePlay, tone: 'ok' },
  idle: { label: 'Idle', icon: CircleDashed, tone: 'ok' },
  stopped: { label: 'Stopped', icon: CircleStop, tone: 'neutral' },
  disabled: { label: 'Disabled', icon: Ban, tone: 'neutral' },
  invalid: { label: 'Invalid', icon: CircleAlert, tone: 'danger' },
  retrying: { label: 'Retrying', icon: RotateCw, tone: 'warn' },
  heldBack: { label: 'Held back', icon: CirclePause, tone: 'warn' },
  waiting: { label: 'Waiting', icon: Hourglass, tone: 'warn' },
  scheduled: { label: 'Scheduled', icon: CalendarClock, tone: 'accent' },
  finished: { label: 'Finished', icon: CircleCheck, tone: 'ok' },
  elsewhere: { label: 'Running elsewhere', icon: Terminal, tone: 'accent' },
};

/** A flow's or a processor's state, as an icon and a word. */
export function StateBadge({ state }: { state: RunState }): ReactElement {
  const { label, icon, tone } = STATES[state];
  return (
    <Badge tone={tone} icon={icon} className="live">
      {label}
    </Badge>
  );
}
