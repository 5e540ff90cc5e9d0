import type { Story } from '@millrace/flow/api';
import { Crosshair, Hourglass } from 'lucide-react';
import { type ReactElement, type ReactNode, useState } from 'react';
import type { FieldRow } from '../../components/records/fields.ts';
import { RecordDetail } from '../../components/records/record-detail.tsx';
import { Banner } from '../../ui/index.ts';
import { ProcessorName } from './flow-names.tsx';
import { LineageGraph } from './lineage-graph.tsx';
import { ParentList } from './parent-list.tsx';
import { markAt, originOf, type StepNode } from './story-model.ts';
import { type StoryFocus, Timeline } from './timeline.tsx';
import { ORIGINS } from './wording.tsx';

function StepName({ flow, node: { step } }: { flow: string; node: StepNode }): ReactElement {
  return <ProcessorName flow={flow} id={step.processor} version={step.version} />;
}

function Origin({ flow, field, origin }: StoryFocus): ReactNode {
  if (field === undefined) return <p className="story-hint caption">Choose a field to see which step set it.</p>;
  return (
    <p className="story-hint story-origin" role="status">
      <Crosshair size={14} />
      <span className="truncate">
        <code>{field}</code>{' '}
        {origin ? (
          <>
            {ORIGINS[markAt(origin, field) ?? 'first'].sentence}{' '}
            <strong>
              <StepName flow={flow} node={origin} />
            </strong>
          </>
        ) : (
          'was set by a step whose history has expired'
        )}
      </span>
    </p>
  );
}

interface StoryBodyProps {
  story: Story;
  nodes: StepNode[];
  shown: StepNode;
  onShow: (node: StepNode) => void;
  /** Under the canvas, where the lineage has room only as a tab. */
  compact: boolean;
  onOpen: (record: string) => void;
}

export function StoryBody({ story, nodes, shown, onShow, compact, onOpen }: StoryBodyProps): ReactElement {
  const { flow } = story;
  const [field, onField] = useState<string>();
  const origin = field === undefined ? undefined : originOf(shown, field);
  const focus: StoryFocus = { flow, shown, onShow, field, onField, origin };
  const lineage = <LineageGraph key={story.id} story={story} nodes={nodes} focus={focus} onOpen={onOpen} />;
  const noteFor = ({ path }: FieldRow): ReactNode => {
    const setter = originOf(shown, path);
    return setter?.before !== undefined && <StepName flow={flow} node={setter} />;
  };
  return (
    <>
      {story.expired && <Banner icon={Hourglass}>This record’s earliest steps have expired from history.</Banner>}
      {!compact && lineage}
      <div className="panes">
        <section className="story-timeline" data-compact={compact} aria-label="Timeline">
          <ParentList story={story} onOpen={onOpen} />
          <Timeline starts={nodes.filter(({ previous }) => !previous)} focus={focus} />
        </section>
        <section className="pane story-record" aria-label="Record">
          <RecordDetail
            record={shown.step.after}
            attributes={shown.step.attributes}
            choice={{ chosen: field, onChoose: onField, noteFor }}
            hint={<Origin {...focus} />}
            moreTabs={compact ? [{ value: 'lineage', label: 'Lineage', content: lineage }] : []}
            actions={
              <span className="caption truncate story-after">
                after <StepName flow={flow} node={shown} />
              </span>
            }
          />
        </section>
      </div>
    </>
  );
}
