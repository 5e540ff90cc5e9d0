import { CornerDownRight } from 'lucide-react';
import { type ReactElement, useEffect, useRef, useState } from 'react';
import { ChangeLine, Chevron } from '../../components/records/field-line.tsx';
import { Badge, Banner, formatDuration, formatTime, plural } from '../../ui/index.ts';
import { ProcessorIcon, ProcessorName } from './flow-names.tsx';
import { isRepeat, markAt, type StepNode } from './story-model.ts';
import { eventText, ORIGINS } from './wording.tsx';

const FIRST_CHANGES = 6;
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium' });

export interface StoryFocus {
  flow: string;
  /** The step after which the record is shown. */
  shown: StepNode;
  onShow: (node: StepNode) => void;
  field: string | undefined;
  onField: (field: string | undefined) => void;
  /** The step that set the chosen field. */
  origin: StepNode | undefined;
}

function Step({ node, focus }: { node: StepNode; focus: StoryFocus }): ReactElement {
  const { step, changes } = node;
  const { flow, field } = focus;
  const [showsAll, setShowsAll] = useState(false);
  const item = useRef<HTMLLIElement>(null);
  const isOrigin = node === focus.origin;
  // A story opens at its start, unless it ends in a failure, a retry or a replay.
  const isWanted = focus.origin ? isOrigin : node === focus.shown && (step.event === 'failed' || isRepeat(node));
  useEffect(() => {
    if (isWanted) item.current?.scrollIntoView({ block: 'nearest' });
  }, [isWanted]);
  const processor = { flow, id: step.processor, version: step.version };
  return (
    <li ref={item} className="story-step" data-origin={isOrigin}>
      <button
        type="button"
        className="story-step-head"
        aria-pressed={node === focus.shown}
        onClick={() => focus.onShow(node)}
      >
        <ProcessorIcon {...processor} size={22} />
        <strong className="truncate">
          <ProcessorName {...processor} />
        </strong>
        <span className="truncate grow toned" data-tone={step.event === 'failed' ? 'danger' : 'neutral'}>
          {eventText(step)}
        </span>
        {isOrigin && (
          <Badge tone="accent">
            {ORIGINS[markAt(node, field ?? '') ?? 'first'].verb} {field}
          </Badge>
        )}
        <span
          className="caption story-timing"
          title={formatTime(step.time) + (step.version > 0 ? `, under version ${step.version}` : '')}
        >
          <span className="story-clock">
            {clock.format(new Date(step.time))}
            {step.version > 0 && ' · '}
          </span>
          {step.durationMs > 0 && `${formatDuration(step.durationMs)} · `}
          {step.version > 0 && `v${step.version}`}
        </span>
      </button>
      <div className="story-step-body">
        {step.event === 'failed' && (
          <Banner inset tone="danger">
            {step.attributes['error.message']}
          </Banner>
        )}
        {(showsAll ? changes : changes.slice(0, FIRST_CHANGES)).map((change) => (
          <ChangeLine
            key={change.path}
            change={change}
            chosen={isOrigin && field === change.path}
            onClick={() => {
              focus.onShow(node);
              focus.onField(change.path);
            }}
          />
        ))}
        {changes.length > FIRST_CHANGES && (
          <button type="button" className="record-fold" aria-expanded={showsAll} onClick={() => setShowsAll(!showsAll)}>
            <Chevron open={showsAll} />
            {showsAll ? 'Fewer changes' : plural(changes.length - FIRST_CHANGES, 'more change')}
          </button>
        )}
      </div>
    </li>
  );
}

/** The steps from `starts` on: one list for as long as there is one way, then a list for each branch. */
export function Timeline({ starts, focus }: { starts: StepNode[]; focus: StoryFocus }): ReactElement {
  const chain: StepNode[] = [];
  let ways = starts;
  for (; ways.length === 1; ways = (ways[0] as StepNode).next) chain.push(ways[0] as StepNode);
  const branches = ways.filter(({ step }) => step.event !== 'replayed');
  const titleOf = (way: StepNode): string => {
    if (!branches.includes(way)) return 'Replay';
    return branches.length > 1 ? `Branch ${branches.indexOf(way) + 1} of ${branches.length}` : 'First time';
  };
  return (
    <ol>
      {chain.map((node) => (
        <Step key={node.index} node={node} focus={focus} />
      ))}
      {ways.map((way) => (
        <li key={way.index} className="story-branch">
          <p className="row caption">
            <CornerDownRight size={14} />
            {titleOf(way)}
          </p>
          <Timeline starts={[way]} focus={focus} />
        </li>
      ))}
    </ol>
  );
}
