import { decodeValue, stringify } from '@millrace/records';
import { type ReactElement, useMemo } from 'react';
import { Segments } from '../../ui/index.ts';
import { RecordTable } from './record-table.tsx';
import { type FieldChoice, RecordTree } from './record-tree.tsx';
import type { ViewedRecord } from './viewed-record.ts';
import { VirtualList } from './virtual-list.tsx';

export type View = 'table' | 'tree' | 'raw';

const VIEWS = [
  { value: 'table', label: 'Table' },
  { value: 'tree', label: 'Tree' },
  { value: 'raw', label: 'Raw' },
] as const;

export function ViewSwitch({ view, onChange }: { view: View; onChange: (view: View) => void }): ReactElement {
  return <Segments small aria-label="View" value={view} options={VIEWS} onChange={onChange} />;
}

interface RecordViewerProps {
  label: string;
  records: ViewedRecord[];
  view: View;
  choice?: FieldChoice;
}

export function TextLines({ label, lines, wraps }: { label: string; lines: string[]; wraps?: boolean }): ReactElement {
  return (
    <VirtualList label={label} items={lines} lineHeight={20}>
      {(line) => (
        <pre className="record-raw" data-wraps={wraps}>
          {line}
        </pre>
      )}
    </VirtualList>
  );
}

/** A single record is indented; several take a line each. */
function RawRecords({ label, records }: RecordViewerProps): ReactElement {
  const lines = useMemo(
    () =>
      records.flatMap(({ record }) => (records.length > 1 ? record : stringify(decodeValue(record), '  ').split('\n'))),
    [records],
  );
  return <TextLines label={label} lines={lines} wraps={records.length === 1} />;
}

export function RecordViewer(props: RecordViewerProps): ReactElement {
  const Viewer = { table: RecordTable, tree: RecordTree, raw: RawRecords }[props.view];
  return <Viewer {...props} />;
}
