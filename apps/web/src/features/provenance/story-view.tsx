import type { Hit } from '@millrace/flow/api';
import {
  ArrowLeft,
  ChevronDown,
  ChevronUp,
  Copy,
  Download,
  Hourglass,
  Maximize2,
  RotateCcw,
  Workflow,
} from 'lucide-react';
import { type ReactElement, useEffect, useMemo, useState } from 'react';
import { navigate } from 'wouter/use-browser-location';
import { useApi } from '../../api/queries.ts';
import { copyText } from '../../components/records/field-menu.ts';
import { paths } from '../../stores/paths.ts';
import { showInPanel } from '../../stores/provenance/panel-state.ts';
import type { ProvenanceQuery } from '../../stores/provenance/query.ts';
import { nodeOf } from '../../stores/sub-flows/nesting.ts';
import { highlightPath, useWorkspace } from '../../stores/workspace.ts';
import { Button, downloadText, EmptyState, formatCount, IconButton, Pending, TimeAgo } from '../../ui/index.ts';
import { bringIntoView } from '../canvas/viewport.ts';
import { FlowName, ProcessorName } from './flow-names.tsx';
import { ReplayDialog, type ReplayRequest } from './replay-dialog.tsx';
import { StoryBody } from './story-body.tsx';
import { storyJson } from './story-json.ts';
import { lastStep, pathOf, type StepNode, stepNodes } from './story-model.ts';
import { OutcomeBadge } from './wording.tsx';

const WHILE_QUEUED_MS = 1000;

interface StoryViewProps {
  flow: string;
  record: string;
  query: ProvenanceQuery;
  hits: Hit[];
  compact: boolean;
  /** Opens another record or, with none, goes back to the hits. */
  onOpen: (hit: Pick<Hit, 'flow' | 'id'> | undefined) => void;
}

/** The hit that was chosen goes when its story comes. */
function takeLostFocus(story: HTMLElement | null): void {
  if (document.activeElement === document.body) story?.focus({ preventScroll: true });
}

function HitStepper({ flow, record, hits, onOpen }: StoryViewProps): ReactElement | null {
  const at = hits.findIndex((hit) => hit.id === record && hit.flow === flow);
  if (at < 0 || hits.length < 2) return null;
  return (
    <span className="row story-stepper">
      <span className="caption">{`${formatCount(at + 1)} of ${formatCount(hits.length)}`}</span>
      <IconButton
        small
        icon={ChevronUp}
        repeats
        label="Previous record"
        disabled={at === 0}
        onClick={() => onOpen(hits[at - 1])}
      />
      <IconButton
        small
        icon={ChevronDown}
        repeats
        label="Next record"
        disabled={at === hits.length - 1}
        onClick={() => onOpen(hits[at + 1])}
      />
    </span>
  );
}

export function StoryView(props: StoryViewProps): ReactElement {
  const { flow, record, query, compact, onOpen } = props;
  const answer = useApi(
    'getStory',
    { flow, record },
    { refetchInterval: ({ state }) => state.data?.outcome === 'queued' && WHILE_QUEUED_MS },
  );
  const story = answer.data;
  const nodes = useMemo(() => stepNodes(story?.steps ?? []), [story]);
  const [chosen, setChosen] = useState<{ nodes: StepNode[]; index: number }>();
  const [replay, setReplay] = useState<ReplayRequest>();
  const shown = (chosen?.nodes === nodes ? nodes[chosen.index] : undefined) ?? (story && lastStep(nodes, story));
  const isLit = useWorkspace(({ highlight }) => highlight !== undefined);
  useEffect(() => {
    if (!compact || nodes.length === 0) return;
    highlightPath(pathOf(nodes));
    return () => highlightPath(undefined);
  }, [compact, nodes]);

  const shownProcessor = compact ? shown?.step.processor : undefined;
  useEffect(() => {
    if (shownProcessor !== undefined) bringIntoView(nodeOf(shownProcessor));
  }, [shownProcessor]);

  const body = (): ReactElement => {
    if (answer.error?.status === 404) {
      return (
        <EmptyState icon={Hourglass} title="This record is no longer in history">
          Its history has expired, or its flow was deleted.
        </EmptyState>
      );
    }
    if (!story || !shown) return <Pending query={answer} />;
    return (
      <StoryBody
        {...{ story, nodes, shown, compact }}
        onShow={({ index }) => setChosen({ nodes, index })}
        onOpen={(id) => onOpen({ flow, id })}
      />
    );
  };
  return (
    <section ref={takeLostFocus} className="pane story" aria-label="Story" tabIndex={-1}>
      <div className="pane-bar controls">
        <Button variant="ghost" small icon={ArrowLeft} onClick={() => onOpen(undefined)}>
          Results
        </Button>
        {story && <OutcomeBadge outcome={story.outcome} />}
        <span className="muted truncate grow story-summary">
          {story && (
            <>
              {story.outcome === 'queued' ? 'after' : 'at'}{' '}
              <ProcessorName flow={flow} id={story.processor} version={story.steps.at(-1)?.version} />
              {!compact && (
                <>
                  {' in '}
                  <FlowName flow={flow} />
                </>
              )}
              , {story.run !== undefined && `run ${story.run}, `}
              <TimeAgo time={story.time} />
            </>
          )}
        </span>
        <HitStepper {...props} />
        {story && (
          <>
            <IconButton
              small
              icon={Copy}
              label="Copy the story"
              onClick={() => copyText(storyJson(story), 'the story')}
            />
            <IconButton
              small
              icon={Download}
              label="Download the story"
              onClick={() => downloadText(storyJson(story), `${flow}-${story.id}.json`)}
            />
          </>
        )}
        {compact && shown && !isLit && (
          <Button small icon={Workflow} onClick={() => highlightPath(pathOf(nodes))}>
            Show its path
          </Button>
        )}
        {!compact && (
          <Button small icon={Workflow} onClick={() => showInPanel(flow, { ...query, record, of: flow })}>
            Show on canvas
          </Button>
        )}
        <Button
          acts
          small
          icon={RotateCcw}
          disabled={!shown}
          onClick={() =>
            setReplay({
              flow,
              records: [record],
              processor: shown?.step.processor ?? '',
              steps: pathOf(nodes).processors,
            })
          }
        >
          Replay…
        </Button>
        {compact && (
          <IconButton
            small
            icon={Maximize2}
            label="Open full screen"
            onClick={() => navigate(paths.provenance(query))}
          />
        )}
      </div>
      {body()}
      {replay && <ReplayDialog request={replay} onClose={() => setReplay(undefined)} />}
    </section>
  );
}
