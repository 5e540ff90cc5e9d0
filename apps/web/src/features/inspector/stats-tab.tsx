import type { StatsPoint } from '@millrace/flow/api';
import { ChartColumn } from 'lucide-react';
import type { ReactElement } from 'react';
import { useApi } from '../../api/queries.ts';
import { humanize } from '../../stores/catalogue.ts';
import { useProcessorStatus } from '../../stores/live/live-store.ts';
import { useWorkspace } from '../../stores/workspace.ts';
import { EmptyState, formatCount, formatDuration, formatRate, type Tone } from '../../ui/index.ts';
import { Figures, Section } from './parts.tsx';

const MINUTES = 60;
const REFRESH_MS = 5000;

interface ChartProps {
  title: string;
  points: StatsPoint[];
  measure: (point: StatsPoint) => number;
  format: (value: number) => string;
  tone?: Tone;
}

function HourChart({ title, points, measure, format, tone = 'accent' }: ChartProps): ReactElement {
  const peak = Math.max(0, ...points.map(measure));
  const thisMinute = Math.floor(Date.now() / 60_000);
  return (
    <figure className="hour-chart" data-tone={tone}>
      <figcaption className="row">
        <span className="grow">{title}</span>
        <span className="caption">{peak > 0 ? `peak ${format(peak)}` : 'none'}</span>
      </figcaption>
      <svg viewBox={`0 0 ${MINUTES} 100`} preserveAspectRatio="none" aria-hidden="true">
        {points
          .filter((point) => measure(point) > 0)
          .map((point) => {
            const height = Math.max(3, (measure(point) / peak) * 100);
            const age = thisMinute - Math.floor(Date.parse(point.time) / 60_000);
            return (
              <rect key={point.time} x={MINUTES - 1 - Math.max(0, age)} y={100 - height} width={0.8} height={height}>
                <title>{`${new Date(point.time).toLocaleTimeString(undefined, { timeStyle: 'short' })}: ${format(measure(point))}`}</title>
              </rect>
            );
          })}
      </svg>
      <div className="row caption">
        <span className="grow">An hour ago</span>Now
      </div>
    </figure>
  );
}

export function StatsTab({ id }: { id: string }): ReactElement {
  const flow = useWorkspace((state) => state.flowId);
  const status = useProcessorStatus(flow, id);
  const points =
    useApi('processorStats', { flow, processor: id }, { enabled: status !== undefined, refetchInterval: REFRESH_MS })
      .data ?? [];
  if (
    !status ||
    (status.in === 0 && !Object.values(status.out).some(Boolean) && !points.some((point) => point.in > 0))
  ) {
    return (
      <EmptyState icon={ChartColumn} title="No records yet">
        Counts and the last hour appear here once this processor has run.
      </EmptyState>
    );
  }
  const counts = Object.entries({ ...status.out, ...status.counters }).map(([name, count]): [string, string] => [
    humanize(name),
    formatCount(count),
  ]);
  return (
    <div className="inspector-body stack">
      <Section title="Latest run">
        <Figures
          figures={[
            ['Records in', formatCount(status.in)],
            ['Rate now', formatRate(status.rate)],
            ['Per record', status.msPerRecord === undefined ? '–' : formatDuration(status.msPerRecord)],
            ...counts,
          ]}
        />
      </Section>
      <Section title="Last hour">
        <HourChart title="Records a minute" points={points} measure={(point) => point.in} format={formatCount} />
        <HourChart
          title="Failures a minute"
          points={points}
          measure={(point) => point.failed}
          format={formatCount}
          tone="danger"
        />
        <HourChart
          title="Time per record"
          points={points}
          measure={(point) => point.in && point.ms / point.in}
          format={formatDuration}
          tone="neutral"
        />
      </Section>
    </div>
  );
}
