import { INPUT_ATTRIBUTE, originOf } from '@millrace/flow';
import type { Story } from '@millrace/flow/api';
import { CornerRightDown } from 'lucide-react';
import { type ReactElement, type ReactNode, useState } from 'react';
import { useApi } from '../../api/queries.ts';
import { Chevron } from '../../components/records/field-line.tsx';
import { processorType } from '../../stores/catalogue.ts';
import { formatCount, plural } from '../../ui/index.ts';
import { useProcessor } from './flow-names.tsx';
import type { Relative } from './lineage-layout.ts';
import { relativeLabels } from './relative-labels.ts';

const FIRST_PARENTS = 3;

interface ParentProps {
  flow: string;
  parent: Relative;
  label: string | undefined;
  onOpen: (record: string) => void;
}

function Parent({ flow, parent: { id, processor, record }, label, onOpen }: ParentProps): ReactElement {
  const { steps = [] } = useApi('getStory', { flow, record: id }, { enabled: record !== undefined }).data ?? {};
  const inputs = new Set(
    steps.flatMap((step) => (step.processor === processor && step.attributes[INPUT_ATTRIBUTE]) || []),
  );
  // A record keeps the attribute past the step that it was for.
  const hasInputs = processorType(useProcessor({ flow, id: processor, version: steps.at(-1)?.version })?.type)?.inputs;
  const origin = steps[0] && originOf(steps[0].attributes);
  return (
    <li>
      <button
        type="button"
        className="story-step-head"
        title={label}
        disabled={record === undefined}
        onClick={() => onOpen(id)}
      >
        <CornerRightDown size={14} className="muted" />
        {hasInputs && inputs.size === 1 && <strong>{[...inputs]}</strong>}
        <span className="mono truncate grow">{label ?? 'History expired'}</span>
        <span className="caption truncate">{origin}</span>
      </button>
    </li>
  );
}

/** The records that this one was made from, such as both sides of a join. */
export function ParentList({
  story: { flow, parents },
  onOpen,
}: { story: Story } & Pick<ParentProps, 'onOpen'>): ReactNode {
  const [showsAll, setShowsAll] = useState(false);
  const { total, records } = parents;
  if (total === 0) return null;
  const labels = relativeLabels(records);
  return (
    <>
      <p className="caption story-parents">Made from {plural(total, 'record')}</p>
      <ul aria-label="Made from">
        {(showsAll ? records : records.slice(0, FIRST_PARENTS)).map((parent, index) => (
          // A record that is joined with itself is there twice.
          <Parent key={index} flow={flow} parent={parent} label={labels.get(parent.id)} onOpen={onOpen} />
        ))}
      </ul>
      {records.length > FIRST_PARENTS && (
        <button type="button" className="record-fold" aria-expanded={showsAll} onClick={() => setShowsAll(!showsAll)}>
          <Chevron open={showsAll} />
          {records.length < total ? 'The first' : 'All'} {formatCount(records.length)}
        </button>
      )}
    </>
  );
}
