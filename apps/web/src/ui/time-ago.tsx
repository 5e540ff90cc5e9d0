import { type ReactElement, useEffect, useReducer } from 'react';
import { formatAgo, formatTime } from './format.ts';

/** "5 minutes ago", kept current, with the exact time on hover. */
export function TimeAgo({ time, everyMs = 10_000 }: { time: string | number; everyMs?: number }): ReactElement {
  const [, tick] = useReducer((ticks: number) => ticks + 1, 0);
  useEffect(() => {
    const timer = setInterval(tick, everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
  return (
    <time dateTime={new Date(time).toISOString()} title={formatTime(time)}>
      {formatAgo(time)}
    </time>
  );
}
