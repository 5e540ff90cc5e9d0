import { sameData, unlessEmpty } from '@millrace/flow';
import type { Json, JsonObject } from '@millrace/records';
import { ArrowDown, ArrowRight, ArrowUp, X } from 'lucide-react';
import { type ReactElement, useContext, useState } from 'react';
import { humanize } from '../../stores/catalogue.ts';
import { type ControlProps, FieldMessage, IconButton } from '../../ui/index.ts';
import { type CollectionProps, FormContext, fieldsFor } from './form-context.ts';
import { fieldSuggestions } from './scalar-widgets.tsx';
import { placeholderOf, type Schema } from './schema.ts';
import { TextBox } from './text-box.tsx';

/** The first row takes the field's label; each has a name of its own. */
function rowControl(control: ControlProps, label: string, first: boolean): ControlProps {
  return { id: first ? control.id : undefined, 'aria-label': label, 'aria-describedby': control['aria-describedby'] };
}

/** Rows, and always a blank one to type the next into. */
export function ListWidget({ schema, value, onChange, control, path, Item }: CollectionProps): ReactElement {
  const items = (value ?? []) as Json[];
  const { items: itemSchema = {}, title = 'Item' } = schema;
  const hint =
    items.length > 0
      ? 'Add another'
      : (placeholderOf(schema) ?? (itemSchema.widget === 'fieldPath' ? 'Type or drag in a field' : undefined));
  const set = (index: number, item: Json | undefined, typing?: boolean): void => {
    // A row that is emptied while typing keeps its place until it is left.
    const kept = item ?? (typing && index < items.length ? '' : undefined);
    onChange(unlessEmpty(items.toSpliced(index, 1, ...(kept === undefined ? [] : [kept]))), typing);
  };
  const swap = (index: number): void => onChange(items.toSpliced(index, 2, ...items.slice(index, index + 2).reverse()));
  return (
    <div className="rows">
      {[...items, undefined].map((item, index) => (
        // By index, so that the blank row keeps the focus as it becomes an item.
        <div key={index} className="list-row">
          <div className="grow field">
            <Item
              schema={{ suggests: schema.suggests, ...itemSchema, placeholder: hint }}
              value={item}
              path={[...path, index]}
              control={rowControl(control, `${title} ${index + 1}`, index === 0)}
              onChange={(changed, typing) => set(index, changed, typing)}
            />
          </div>
          {item !== undefined && (
            <span className="row-actions">
              {items.length > 1 && (
                <IconButton
                  small
                  icon={ArrowUp}
                  repeats
                  label="Move up"
                  disabled={index === 0}
                  onClick={() => swap(index - 1)}
                />
              )}
              {items.length > 1 && (
                <IconButton
                  small
                  icon={ArrowDown}
                  repeats
                  label="Move down"
                  disabled={index === items.length - 1}
                  onClick={() => swap(index)}
                />
              )}
              <IconButton small icon={X} label={`Remove row ${index + 1}`} onClick={() => set(index, undefined)} />
            </span>
          )}
        </div>
      ))}
    </div>
  );
}

type Row = [key: string, value: Json | undefined];

function objectOf(rows: Row[]): JsonObject | undefined {
  const complete = rows.filter(
    ([key, item], index) => key !== '' && item !== undefined && rows.findIndex(([other]) => other === key) === index,
  );
  return unlessEmpty(Object.fromEntries(complete) as JsonObject);
}

/** Rows of a name and a value. A row reaches the draft once it has both. */
export function MapWidget({ schema, value, onChange, control, path, Item }: CollectionProps): ReactElement {
  const fields = fieldsFor(useContext(FormContext), schema);
  const { keyTitle = 'Name' } = schema;
  const itemSchema = schema.additionalProperties as Schema;
  const valueTitle =
    itemSchema.title ??
    (itemSchema.widget === 'fieldPath' ? `${humanize(itemSchema.input ?? 'record')} field` : 'Value');
  const entries = (): Row[] => Object.entries(value ?? {});
  const [state, setState] = useState({ value, rows: entries() });
  if (!sameData(state.value, value))
    setState({ value, rows: sameData(objectOf(state.rows), value) ? state.rows : entries() });
  const { rows } = state;
  const set = (index: number, row: Row, typing?: boolean): void => {
    const blank = row[0] === '' && row[1] === undefined && !typing;
    const changed = rows.toSpliced(index, 1, ...(blank ? [] : [row]));
    setState({ value, rows: changed });
    onChange(objectOf(changed), typing);
  };
  const repeated = rows.find(([key], index) => key !== '' && rows.findIndex(([other]) => other === key) < index);
  return (
    <div className="rows">
      {[...rows, ['', undefined] as Row].map(([key, item], index) => (
        // By index, so that a row keeps the focus while its name is typed.
        <div key={index} className="map-row">
          <TextBox
            {...rowControl(control, `${keyTitle} ${index + 1}`, index === 0)}
            className="mono"
            placeholder={keyTitle}
            value={key}
            takesFields
            suggest={
              schema.propertyNames?.widget === 'fieldPath' || schema.input
                ? (text) => fieldSuggestions(fields, text)
                : undefined
            }
            onChange={(text, typing) => set(index, [text, item], typing)}
          />
          <ArrowRight size={12} className="muted" />
          <div className="field">
            <Item
              schema={itemSchema.enum ? itemSchema : { placeholder: valueTitle, ...itemSchema }}
              value={item}
              path={[...path, key]}
              control={rowControl(control, `${valueTitle} ${index + 1}`, false)}
              onChange={(changed, typing) => set(index, [key, changed], typing)}
            />
          </div>
          {index < rows.length && (
            <IconButton small icon={X} label={`Remove row ${index + 1}`} onClick={() => set(index, ['', undefined])} />
          )}
        </div>
      ))}
      {repeated && <FieldMessage tone="warn">“{repeated[0]}” is there twice. Only the first counts.</FieldMessage>}
    </div>
  );
}
