import { useVirtualizer } from '@tanstack/react-virtual';
import { Copy } from 'lucide-react';
import {
  type KeyboardEvent,
  type MouseEvent,
  type ReactElement,
  type ReactNode,
  useEffect,
  useMemo,
  useRef,
} from 'react';
import { startFieldDrag } from '../../stores/field-drag.ts';
import { ContextMenu, formatCount, type MenuItem, plural } from '../../ui/index.ts';
import { MarkSign } from './field-line.tsx';
import { copyText, fieldMenu } from './field-menu.ts';
import type { Cell } from './fields.ts';
import { type FieldColumn, type TableRow, tableOf } from './table-model.ts';
import { spell, ValueChange, ValueText } from './value-text.tsx';
import type { ViewedRecord } from './viewed-record.ts';

const ROW = 28;
const WRITTEN_OUT = 16;

/** A column about the record, shown before its fields. */
export interface AboutColumn<Item> {
  title: string;
  width: number;
  cell: (item: Item) => ReactNode;
}

export interface RecordTableProps<Item> {
  label: string;
  records: Item[];
  about?: AboutColumn<Item>[];
  /** A table that appears with a row opened starts there, and gives it the focus. */
  opened?: Item;
  onOpen?: (item: Item) => void;
  /** Called when the last row comes into view, to add more. */
  onEnd?: (() => unknown) | undefined;
}

function FieldCell({ path, cell }: { path: string; cell: Cell | undefined }): ReactElement {
  const title = [cell?.before, cell?.value].flatMap((value) => (value === undefined ? [] : spell(value))).join('\n→ ');
  return (
    <td data-path={path} data-mark={cell?.mark} title={title || undefined}>
      {cell?.mark ? (
        <span className="record-marked">
          <MarkSign mark={cell.mark} />
          <ValueChange before={cell.before} after={cell.value} bare />
        </span>
      ) : (
        <ValueText value={cell?.value} bare />
      )}
    </td>
  );
}

function FieldCells({ row: { cells, isOdd }, columns }: { row: TableRow; columns: FieldColumn[] }): ReactElement {
  if (isOdd) {
    return (
      <td colSpan={columns.length + 1}>
        {[...cells].slice(0, WRITTEN_OUT).map(([path, { value }]) => (
          <span key={path} className="record-pair">
            <span className="muted">{path}</span> <ValueText value={value} />
          </span>
        ))}
      </td>
    );
  }
  return (
    <>
      {columns.map(({ path }) => (
        <FieldCell key={path} path={path} cell={cells.get(path)} />
      ))}
      <td />
    </>
  );
}

function moveFocus(event: KeyboardEvent<HTMLElement>): void {
  const row = event.currentTarget.closest('tr');
  const next = { ArrowDown: row?.nextElementSibling, ArrowUp: row?.previousElementSibling }[event.key];
  if (!next) return;
  event.preventDefault();
  next.querySelector('button')?.focus();
}

export function RecordTable<Item extends ViewedRecord>({
  label,
  records,
  about = [],
  opened,
  onOpen,
  onEnd,
}: RecordTableProps<Item>): ReactElement {
  const { rows, columns, left } = useMemo(() => tableOf(records), [records]);
  const scroller = useRef<HTMLElement>(null);
  const menu = useRef<MenuItem[]>([]);
  const virtual = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW,
    overscan: 12,
    initialOffset: () => Math.max(0, records.indexOf(opened as Item) - 3) * ROW,
    useFlushSync: false,
  });
  const wantsFocus = useRef(opened !== undefined);
  const focusOnce = (button: HTMLElement | null): void => {
    if (!button || !wantsFocus.current) return;
    wantsFocus.current = false;
    if (document.activeElement === document.body) button.focus({ preventScroll: true });
  };
  const shown = virtual.getVirtualItems();
  const isAtEnd = shown.at(-1)?.index === rows.length - 1;
  useEffect(() => {
    if (isAtEnd) onEnd?.();
  }, [isAtEnd, onEnd]);
  const numberOf = (index: number): string => formatCount(records[index]?.number ?? index + 1);
  const widths = [24 + 8 * numberOf(rows.length - 1).length, ...[...about, ...columns].map(({ width }) => width)];

  const aimMenu = (event: MouseEvent, index: number): void => {
    const path = (event.target as HTMLElement).closest('td')?.dataset.path;
    const cell = path === undefined ? undefined : rows[index]?.cells.get(path);
    menu.current = [
      ...(path === undefined ? [] : fieldMenu(path, cell?.mark === 'removed' ? cell.before : cell?.value)),
      { label: 'Copy record', icon: Copy, onSelect: () => copyText(records[index]?.record ?? '', 'the record') },
    ];
  };

  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it.
    <section ref={scroller} className="record-scroller" aria-label={label} tabIndex={0}>
      <div style={{ height: virtual.getTotalSize() + ROW }}>
        <table
          className="record-table"
          style={{ minWidth: widths.reduce((sum, width) => sum + width, left > 0 ? 240 : 0) }}
          aria-rowcount={rows.length + 1}
        >
          <thead>
            <tr>
              <th style={{ width: widths[0] }} className="record-number" aria-label="Number">
                #
              </th>
              {about.map(({ title, width }) => (
                <th key={title} style={{ width }} className="record-about">
                  {title}
                </th>
              ))}
              {columns.map(({ path, width, mark }) => (
                <th
                  key={path}
                  style={{ width }}
                  title={path}
                  draggable
                  onDragStart={(event) => startFieldDrag(event, path)}
                >
                  {mark && <MarkSign mark={mark} />}
                  {path}
                </th>
              ))}
              <td className="record-about muted">{left > 0 && `${plural(left, 'more field')} in the tree`}</td>
            </tr>
          </thead>
          <ContextMenu items={() => menu.current}>
            <tbody>
              <tr style={{ height: shown[0]?.start ?? 0 }} />
              {shown.map(({ index }) => {
                const item = records[index] as Item;
                return (
                  <tr
                    key={index}
                    aria-rowindex={index + 2}
                    aria-current={item === opened || undefined}
                    data-opens={onOpen && ''}
                    onClick={() => onOpen?.(item)}
                    onContextMenu={(event) => aimMenu(event, index)}
                  >
                    <td className="record-number">
                      {onOpen ? (
                        <button
                          ref={item === opened ? focusOnce : undefined}
                          type="button"
                          aria-label={`Open record ${numberOf(index)}`}
                          onKeyDown={moveFocus}
                        >
                          {numberOf(index)}
                        </button>
                      ) : (
                        numberOf(index)
                      )}
                    </td>
                    {about.map(({ title, cell }) => (
                      <td key={title} className="record-about">
                        {cell(item)}
                      </td>
                    ))}
                    <FieldCells row={rows[index] as TableRow} columns={columns} />
                  </tr>
                );
              })}
            </tbody>
          </ContextMenu>
        </table>
      </div>
    </section>
  );
}
