import { type Change, decodeValue, diffValues, type Value } from '@millrace/records';
import { type ReactElement, type ReactNode, useMemo, useState } from 'react';
import { formatCount, plural } from '../../ui/index.ts';
import { ChangeLine, Chevron, FieldLine, nameWidthOf } from './field-line.tsx';
import { type FieldRow, fieldRows, markedCells } from './fields.ts';
import type { ViewedRecord } from './viewed-record.ts';
import { VirtualList } from './virtual-list.tsx';

/** Each `id` is a record's index and a path. */
type TreeLine =
  | { kind: 'heading'; text: string }
  | { kind: 'change'; id: string; change: Change }
  | { kind: 'fold'; id: string; count: number; open: boolean }
  | { kind: 'field'; id: string; row: FieldRow };

function linesOf({ record, before }: ViewedRecord, index: number, toggled: ReadonlySet<string>): TreeLine[] {
  const id = (path: string): string => `${index} ${path}`;
  const value = decodeValue(record);
  const fields = (rows: FieldRow[]): TreeLine[] => rows.map((row) => ({ kind: 'field', id: id(row.path), row }));
  if (before === undefined || before === record) return fields(fieldRows(value, (path) => toggled.has(id(path))));
  const earlier = decodeValue(before);
  const unchanged = [...markedCells(value, earlier)]
    .filter(([, { mark }]) => !mark)
    .map(([path, cell]) => ({ path, name: path, depth: 1, value: cell.value as Value, open: undefined }));
  const open = toggled.has(id(''));
  return [
    ...diffValues(earlier, value).map((change): TreeLine => ({ kind: 'change', id: id(change.path), change })),
    ...(unchanged.length > 0 ? [{ kind: 'fold' as const, id: id(''), count: unchanged.length, open }] : []),
    ...(open ? fields(unchanged) : []),
  ];
}

export interface FieldChoice {
  chosen: string | undefined;
  onChoose: (path: string | undefined) => void;
  /** Shown at the end of a field's line. */
  noteFor: (row: FieldRow) => ReactNode;
}

interface RecordTreeProps {
  label: string;
  records: ViewedRecord[];
  /** For a single record, whose chosen field matters to the caller. */
  choice?: FieldChoice;
}

/** Records field by field. One that has a `before` shows its changes and folds the rest. */
export function RecordTree({ label, records, choice }: RecordTreeProps): ReactElement {
  const [toggled, setToggled] = useState<ReadonlySet<string>>(new Set());
  const [chosenId, setChosenId] = useState<string>();
  const lines = useMemo(
    () =>
      records.flatMap((record, index): TreeLine[] => [
        ...(records.length > 1 || record.number !== undefined
          ? [{ kind: 'heading' as const, text: `Record ${formatCount(record.number ?? index + 1)}` }]
          : []),
        ...linesOf(record, index, toggled),
      ]),
    [records, toggled],
  );
  const nameWidth = useMemo(
    () => nameWidthOf(lines.flatMap((line) => (line.kind === 'field' ? line.row : []))),
    [lines],
  );
  const toggle = (id: string): void =>
    setToggled(new Set(toggled.has(id) ? [...toggled].filter((other) => other !== id) : [...toggled, id]));
  const choosing = (id: string, path: string, isContainer = false): { chosen: boolean; onClick: () => void } => {
    const chosen = choice ? choice.chosen === path : chosenId === id;
    const onClick = (): void => {
      const keeps = isContainer || !chosen;
      if (isContainer) toggle(id);
      if (choice) choice.onChoose(keeps ? path : undefined);
      else setChosenId(keeps ? id : undefined);
    };
    return { chosen, onClick };
  };

  const draw = (line: TreeLine): ReactNode => {
    if (line.kind === 'heading') return <div className="record-heading">{line.text}</div>;
    if (line.kind === 'change') return <ChangeLine change={line.change} {...choosing(line.id, line.change.path)} />;
    if (line.kind === 'field') {
      const { id, row } = line;
      return (
        <FieldLine
          row={row}
          nameWidth={nameWidth}
          note={choice?.noteFor(row)}
          {...choosing(id, row.path, row.open !== undefined)}
        />
      );
    }
    return (
      <button type="button" className="record-fold" aria-expanded={line.open} onClick={() => toggle(line.id)}>
        <Chevron open={line.open} />
        {plural(line.count, 'unchanged field')}
      </button>
    );
  };
  if (lines.length === 0) return <p className="record-blank muted">This record has no fields.</p>;
  return (
    <VirtualList label={label} items={lines} lineHeight={24}>
      {draw}
    </VirtualList>
  );
}
