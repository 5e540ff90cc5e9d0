import { connectionQueue, type Flow, positionsOf } from '@millrace/flow';
import type { ReactElement } from 'react';
import { processorName, processorType } from '../stores/catalogue.ts';
import type { Tone } from '../ui/index.ts';
import { colourOf, iconOf } from './type-icon.tsx';

const TILE = 40;
const LABEL = { width: 104, height: 36, letters: 17 };
/** Tiles are smaller than the canvas's nodes, so they move closer together. */
const SCALE = { x: 1 / 3, y: 0.45 };

/** A name on up to two lines, broken at a space. */
function labelLines(name: string): string[] {
  const space = name.length > LABEL.letters ? name.lastIndexOf(' ', LABEL.letters) : -1;
  const lines = space > 0 ? [name.slice(0, space), name.slice(space + 1)] : [name];
  return lines.map((line) => (line.length > LABEL.letters ? `${line.slice(0, LABEL.letters - 1)}…` : line));
}

interface FlowPictureProps {
  flow: Flow;
  /** By processor id or queue id. */
  tints?: ReadonlyMap<string, Tone>;
  height?: number | string;
}

/** A flow drawn small and read-only. It shrinks to fit its box. */
export function FlowPicture({ flow, tints, height = '100%' }: FlowPictureProps): ReactElement {
  const places = new Map(Array.from(positionsOf(flow), ([id, { x, y }]) => [id, { x: x * SCALE.x, y: y * SCALE.y }]));
  const xs = places.size > 0 ? Array.from(places.values(), ({ x }) => x) : [0];
  const ys = places.size > 0 ? Array.from(places.values(), ({ y }) => y) : [0];
  const left = Math.min(...xs) - LABEL.width / 2;
  const top = Math.min(...ys) - TILE / 2 - 4;
  const width = Math.max(...xs) + LABEL.width / 2 - left;
  const tall = Math.max(...ys) + TILE / 2 + LABEL.height - top;
  const names = Array.from(places.keys(), (id) => processorName(flow, id));
  return (
    <svg
      role="img"
      aria-label={`Processors: ${names.slice(0, 20).join(', ') || 'none'}`}
      viewBox={`${left} ${top} ${width} ${tall}`}
      style={{ display: 'block', width: '100%', maxWidth: width * 1.15, height, margin: 'auto' }}
    >
      {flow.connections.map((connection, index) => {
        const from = places.get(connection.from);
        const to = places.get(connection.to);
        if (!from || !to) return null;
        const tone = tints?.get(connectionQueue(connection));
        const [start, end] = [from.x + TILE / 2, to.x - TILE / 2];
        const lift = end < start ? TILE : 0;
        return (
          <path
            key={index}
            data-tone={tone}
            d={`M${start} ${from.y}C${start + 36} ${from.y - lift} ${end - 36} ${to.y - lift} ${end} ${to.y}m-5 -4l5 4l-5 4`}
            fill="none"
            stroke={tone ? 'var(--tone)' : 'var(--edge)'}
            strokeWidth={1.5}
          />
        );
      })}
      {Array.from(places, ([id, { x, y }]) => {
        const type = processorType(flow.processors[id]?.type);
        const Icon = iconOf(type);
        const tone = tints?.get(id);
        const name = processorName(flow, id);
        return (
          <g key={id} transform={`translate(${x} ${y})`} data-tone={tone}>
            <title>{name}</title>
            <rect
              x={-TILE / 2}
              y={-TILE / 2}
              width={TILE}
              height={TILE}
              rx={10}
              fill={tone ? 'var(--tone-soft)' : 'var(--surface)'}
              stroke={tone ? 'var(--tone)' : 'var(--border-strong)'}
              strokeWidth={tone ? 2 : 1}
            />
            <Icon x={-10} y={-10} size={20} color={colourOf(type)} />
            <text
              y={TILE / 2 + 16}
              textAnchor="middle"
              fontSize={11}
              fontWeight={500}
              fill={tone ? 'var(--tone)' : 'var(--muted)'}
            >
              {labelLines(name).map((line, index) => (
                <tspan key={index === 0 ? 'first' : 'second'} x={0} dy={index * 13}>
                  {line}
                </tspan>
              ))}
            </text>
          </g>
        );
      })}
    </svg>
  );
}
