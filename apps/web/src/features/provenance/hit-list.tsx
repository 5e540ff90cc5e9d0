import type { Hit, SearchResult } from '@millrace/flow/api';
import { Hourglass, Route, SearchX, TriangleAlert } from 'lucide-react';
import type { ReactElement } from 'react';
import { type AboutColumn, RecordTable } from '../../components/records/record-table.tsx';
import type { ProvenanceQuery } from '../../stores/provenance/query.ts';
import { Banner, Button, EmptyState, formatTime, TimeAgo } from '../../ui/index.ts';
import { FlowName, ProcessorName } from './flow-names.tsx';
import { OutcomeBadge } from './wording.tsx';

const ABOUT: AboutColumn<Hit>[] = [
  { title: 'Outcome', width: 128, cell: ({ outcome }) => <OutcomeBadge outcome={outcome} /> },
  { title: 'Last step', width: 168, cell: ({ flow, processor }) => <ProcessorName flow={flow} id={processor} /> },
  { title: 'Run', width: 56, cell: ({ run }) => run },
  { title: 'When', width: 116, cell: ({ time }) => <TimeAgo time={time} /> },
];
const WITH_FLOW: AboutColumn<Hit>[] = ABOUT.toSpliced(1, 0, {
  title: 'Flow',
  width: 168,
  cell: ({ flow }) => <FlowName flow={flow} />,
});

interface HitListProps {
  result: SearchResult;
  query: ProvenanceQuery;
  /** The id of the record whose story was open last. */
  lastOpened: string | undefined;
  onOpen: (hit: Hit) => void;
  /** Fetches older hits, if there are any. */
  onEnd: (() => unknown) | undefined;
  onClear: () => void;
}

function NoHits({ query: { where, processor, run, outcome, period }, onClear }: HitListProps): ReactElement {
  if (!(where || processor || run || outcome || period)) {
    return (
      <EmptyState icon={Route} title="No history yet">
        Once a flow has run, find any record here by any of its values, and see what each step did to it.
      </EmptyState>
    );
  }
  return (
    <EmptyState icon={SearchX} title="No record matches" action={<Button onClick={onClear}>Clear the search</Button>}>
      {where &&
        'A search matches whole values, with their letter case, at any step. It can also be total > 100 and city = Paris.'}
    </EmptyState>
  );
}

export function HitList(props: HitListProps): ReactElement {
  const { result, query, lastOpened, onOpen, onEnd } = props;
  const { hits, expiredBefore, damaged, more } = result;
  return (
    <>
      {damaged && <Banner icon={TriangleAlert}>{damaged}</Banner>}
      {expiredBefore && !more && (
        <Banner icon={Hourglass}>History from before {formatTime(expiredBefore)} has expired.</Banner>
      )}
      {hits.length > 0 ? (
        <RecordTable
          label="Records found"
          records={hits}
          about={query.flow ? ABOUT : WITH_FLOW}
          opened={hits.find(({ id }) => id === lastOpened)}
          onOpen={onOpen}
          onEnd={onEnd}
        />
      ) : (
        <NoHits {...props} />
      )}
    </>
  );
}
