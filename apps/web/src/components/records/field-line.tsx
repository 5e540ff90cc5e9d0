import { type Change, isObject, type Value } from '@millrace/records';
import { ChevronDown, ChevronRight, Ellipsis } from 'lucide-react';
import type { ReactElement, ReactNode } from 'react';
import { startFieldDrag } from '../../stores/field-drag.ts';
import { Button, ContextMenu, Menu, type MenuItem, plural } from '../../ui/index.ts';
import { fieldMenu } from './field-menu.ts';
import { type FieldRow, MARK_SIGNS, type Mark, markOf } from './fields.ts';
import { LETTER_WIDTH, ValueChange, ValueText } from './value-text.tsx';

const INDENT = 16;

export function MarkSign({ mark }: { mark: Mark }): ReactElement {
  return (
    <span className="record-sign" data-mark={mark} role="img" aria-label={mark}>
      {MARK_SIGNS[mark]}
    </span>
  );
}

export function Chevron({ open }: { open: boolean | undefined }): ReactElement {
  const Icon = open ? ChevronDown : ChevronRight;
  return <span className="record-sign">{open !== undefined && <Icon size={12} />}</span>;
}

interface Choosing {
  /** A chosen field shows all of a long value. */
  chosen: boolean;
  onClick: () => void;
}

interface LineProps extends Choosing {
  path: string;
  value: Value | undefined;
  depth?: number;
  mark?: Mark;
  open?: boolean;
  children: ReactNode;
}

function Line({ path, value, depth = 0, mark, open, chosen, onClick, children }: LineProps): ReactElement {
  const items = (): MenuItem[] => fieldMenu(path, value);
  return (
    <ContextMenu items={items}>
      <div className="record-line" data-mark={mark} data-chosen={chosen} data-path={path}>
        <button
          type="button"
          className="record-field"
          style={{ paddingLeft: 4 + depth * INDENT }}
          aria-expanded={open}
          aria-pressed={open === undefined ? chosen : undefined}
          draggable
          onDragStart={(event) => startFieldDrag(event, path)}
          onClick={onClick}
        >
          {mark ? <MarkSign mark={mark} /> : <Chevron open={open} />}
          {children}
        </button>
        <Menu items={items}>
          <Button variant="ghost" small className="icon-only" icon={Ellipsis} aria-label={`Actions for ${path}`} />
        </Menu>
      </div>
    </ContextMenu>
  );
}

function sizeOf(value: Value): string {
  return isObject(value) ? plural(value.size, 'field') : plural((value as Value[]).length, 'item');
}

/** The width that puts the values of all these rows in one column. */
export function nameWidthOf(rows: FieldRow[]): number {
  return rows.reduce(
    (widest, { name, depth }) => Math.max(widest, depth * INDENT + (name.length + 1) * LETTER_WIDTH),
    0,
  );
}

interface FieldLineProps extends Choosing {
  row: FieldRow;
  nameWidth: number;
  note?: ReactNode;
}

export function FieldLine({ row, nameWidth, note, ...choosing }: FieldLineProps): ReactElement {
  const { name, ...place } = row;
  return (
    <Line {...place} {...choosing}>
      <span className="record-name" style={{ width: Math.ceil(nameWidth) - row.depth * INDENT }}>
        {name === name.trim() && name !== '' ? name : `"${name}"`}
      </span>{' '}
      <span className="record-content">
        {row.open ? (
          <span className="muted">{sizeOf(row.value)}</span>
        ) : (
          <ValueText value={row.value} whole={choosing.chosen && row.open === undefined} />
        )}
      </span>
      {note && <span className="truncate record-note">{note}</span>}
    </Line>
  );
}

export function ChangeLine({ change, ...choosing }: { change: Change } & Choosing): ReactElement {
  const { path, before, after } = change;
  return (
    <Line path={path} value={after === undefined ? before : after} mark={markOf(change)} {...choosing}>
      <span className="record-name">{path}</span>{' '}
      <span className="record-content">
        <ValueChange before={before} after={after} whole={choosing.chosen} />
      </span>
    </Line>
  );
}
