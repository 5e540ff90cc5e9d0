import type { Story } from '@millrace/flow/api';
import { type CSSProperties, type ReactElement, useMemo, useState } from 'react';
import { formatCount } from '../../ui/index.ts';
import { ProcessorIcon, ProcessorName } from './flow-names.tsx';
import { type LineageBox, layOutLineage, type Side } from './lineage-layout.ts';
import { relativeLabels } from './relative-labels.ts';
import type { StepNode } from './story-model.ts';
import type { StoryFocus } from './timeline.tsx';
import { eventText } from './wording.tsx';

const BOX = { width: 208, height: 48 };
const PITCH = { x: BOX.width + 28, y: BOX.height + 12 };

function frameOf({ column, row }: LineageBox): CSSProperties {
  return { left: column * PITCH.x, top: row * PITCH.y, ...BOX };
}

function curve(from: LineageBox, to: LineageBox): string {
  const [x1, x2] = [from.column * PITCH.x + BOX.width, to.column * PITCH.x - 1];
  const [y1, y2] = [from, to].map(({ row }) => row * PITCH.y + BOX.height / 2);
  return `M${x1} ${y1}C${x1 + 20} ${y1} ${x2 - 24} ${y2} ${x2} ${y2}m-5 -4l5 4l-5 4`;
}

interface LineageGraphProps {
  story: Story;
  nodes: StepNode[];
  focus: StoryFocus;
  onOpen: (record: string) => void;
}

export function LineageGraph({ story, nodes, focus, onOpen }: LineageGraphProps): ReactElement {
  const [open, setOpen] = useState<Side[]>([]);
  const { boxes, links } = layOutLineage(story, nodes, open);
  const labels = useMemo(
    () => new Map([story.parents, story.children].flatMap(({ records }) => [...relativeLabels(records)])),
    [story],
  );
  const size = {
    width: Math.max(...boxes.map(({ column }) => column)) * PITCH.x + BOX.width,
    height: Math.max(...boxes.map(({ row }) => row)) * PITCH.y + BOX.height,
  };
  const draw = (box: LineageBox): ReactElement => {
    const key = `${box.column} ${box.row}`;
    const shared = { className: 'lineage-box', style: frameOf(box), 'data-kind': box.kind };
    if (box.kind === 'fold') {
      return (
        <button key={key} type="button" {...shared} disabled={!box.opens} onClick={() => setOpen([...open, box.side])}>
          +{formatCount(box.count)} more {box.side}
        </button>
      );
    }
    if (box.kind === 'relative') {
      const { id, record } = box.relative;
      return (
        <button
          key={key}
          type="button"
          {...shared}
          title={labels.get(id)}
          disabled={record === undefined}
          onClick={() => onOpen(id)}
        >
          <span className="grow">
            <span className="caption">{box.side === 'parents' ? 'Parent record' : 'Child record'}</span>
            <span className="mono truncate">{labels.get(id) ?? 'History expired'}</span>
          </span>
        </button>
      );
    }
    const { node } = box;
    const processor = { flow: story.flow, id: node.step.processor, version: node.step.version };
    return (
      <button
        key={key}
        type="button"
        {...shared}
        aria-pressed={node === focus.shown}
        data-origin={node === focus.origin}
        onClick={() => focus.onShow(node)}
      >
        <ProcessorIcon {...processor} size={28} />
        <span className="grow">
          <strong className="truncate">
            <ProcessorName {...processor} />
          </strong>
          <span className="caption truncate" data-failed={node.step.event === 'failed'}>
            {eventText({ ...node.step, attributes: {} })}
          </span>
        </span>
      </button>
    );
  };
  return (
    <section className="lineage" aria-label="Lineage">
      <div style={size}>
        <svg {...size} aria-hidden="true">
          <path d={links.map(([from, to]) => curve(from, to)).join('')} />
        </svg>
        {boxes.map(draw)}
      </div>
    </section>
  );
}
