import './provenance.css';
import type { Hit } from '@millrace/flow/api';
import { RefreshCw, RotateCcw } from 'lucide-react';
import { type ReactElement, useMemo, useState } from 'react';
import { useOnProgress } from '../../stores/live/use-on-progress.ts';
import { type ProvenanceQuery, searchFor } from '../../stores/provenance/query.ts';
import { Button, formatCount, IconButton, Pending, plural, toastError } from '../../ui/index.ts';
import { HitList } from './hit-list.tsx';
import { ReplayDialog, type ReplayRequest } from './replay-dialog.tsx';
import { SearchBar } from './search-bar.tsx';
import { StoryView } from './story-view.tsx';
import { useHits } from './use-hits.ts';

interface ProvenanceViewProps {
  query: ProvenanceQuery;
  onChange: (query: ProvenanceQuery) => void;
  /** It is under the canvas of `query.flow`. */
  compact?: boolean;
}

/** A search with its hits or, once one is opened, that record's story. */
export function ProvenanceView({ query, onChange, compact = false }: ProvenanceViewProps): ReactElement {
  const { where, flow, processor, run, outcome, period, record, of = flow } = query;
  const search = useMemo(
    () => searchFor({ where, flow, processor, run, outcome, period }),
    [where, flow, processor, run, outcome, period],
  );
  const answer = useHits(search);
  const [replay, setReplay] = useState<ReplayRequest>();
  const [lastOpened, setLastOpened] = useState(record);
  if (record !== undefined && record !== lastOpened) setLastOpened(record);
  const { hits = [], more = false } = answer.data ?? {};
  // Hits hold still while they are read, but an empty list should not outlast the first records.
  useOnProgress(flow, answer.data?.hits.length === 0 && !where, answer.refetch);

  const open = (hit: Pick<Hit, 'flow' | 'id'> | undefined): void =>
    onChange({ ...query, record: hit?.id, of: hit?.flow });
  const onSearch = (change: ProvenanceQuery): void => {
    if (change.where !== undefined && change.where === (where ?? '')) void answer.refetch();
    onChange({ ...query, ...change, record: undefined, of: undefined });
  };
  const replayAll = ([first]: Hit[]): void => {
    const { flow: _, ...records } = search;
    if (first && hits.every((hit) => hit.flow === first.flow)) {
      setReplay({ flow: first.flow, records, processor: processor ?? first.processor });
    } else toastError('These records are from several flows. Choose one flow to replay its records.');
  };

  const story = record !== undefined && of !== undefined && (
    <StoryView flow={of} record={record} query={query} hits={hits} compact={compact} onOpen={open} />
  );
  if (story && compact) return story;
  return (
    <div className="pane provenance">
      <SearchBar query={query} compact={compact} hits={hits} onSearch={onSearch}>
        {!story && hits.length > 0 && (
          <>
            <span className="caption truncate" role="status">
              {more ? `Latest ${formatCount(hits.length)}` : plural(hits.length, 'record')}
            </span>
            <Button acts small icon={RotateCcw} onClick={() => replayAll(hits)}>
              Replay all…
            </Button>
          </>
        )}
        {!story && (
          <IconButton
            small
            icon={RefreshCw}
            label="Refresh"
            busy={answer.isFetching}
            onClick={() => answer.refetch()}
          />
        )}
      </SearchBar>
      {story ||
        (answer.data ? (
          <HitList
            lastOpened={lastOpened}
            result={answer.data}
            query={query}
            onOpen={open}
            onEnd={answer.isFetching || answer.isError || !more ? undefined : answer.fetchNextPage}
            onClear={() => onChange(compact ? { flow } : {})}
          />
        ) : (
          <Pending query={answer} />
        ))}
      {replay && <ReplayDialog request={replay} onClose={() => setReplay(undefined)} />}
    </div>
  );
}
