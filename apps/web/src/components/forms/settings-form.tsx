import { isWithin } from '@millrace/flow';
import './forms.css';
import { type Place, patched, unlessEmpty } from '@millrace/flow';
import type { Json, JsonObject } from '@millrace/records';
import { ChevronRight } from 'lucide-react';
import { Fragment, type ReactElement, useContext, useState } from 'react';
import { isViewer } from '../../api/caller.ts';
import { humanize } from '../../stores/catalogue.ts';
import { Badge, Banner, Button, plural } from '../../ui/index.ts';
import { ListWidget, MapWidget } from './collection-widgets.tsx';
import { ExpressionWidget } from './expression/expression-widget.tsx';
import { FormContext, type FormState, fieldsFor, type OnChange, type WidgetProps } from './form-context.ts';
import { JsonWidget } from './json-widget.tsx';
import { isUnseen } from './sample-fields.ts';
import { BooleanWidget, ChoiceWidget, NumberWidget, TextWidget } from './scalar-widgets.tsx';
import { isRelevant, kindOf, type Schema } from './schema.ts';
import { SecretsWithin } from './secret-box.tsx';
import { ServiceWidget } from './service-widget.tsx';
import { SettingField } from './setting-field.tsx';
import { TypesWidget, UnionWidget } from './union-widgets.tsx';

const WIDGETS = {
  text: TextWidget,
  number: NumberWidget,
  boolean: BooleanWidget,
  choice: ChoiceWidget,
  json: JsonWidget,
  expression: ExpressionWidget,
  service: ServiceWidget,
  list: ListWidget,
  map: MapWidget,
  union: UnionWidget,
  types: TypesWidget,
  group: GroupWidget,
};

function Widget(props: WidgetProps): ReactElement {
  const kind = kindOf(props.schema, props.value);
  const Chosen = WIDGETS[kind];
  const chosen = <Chosen {...props} Item={Widget} />;
  if (kind !== 'text' && kind !== 'expression' && kind !== 'json') return chosen;
  return (
    <div className="with-secrets">
      {chosen}
      <SecretsWithin value={props.value} />
    </div>
  );
}

function GroupWidget({ schema, value, onChange, path }: WidgetProps): ReactElement {
  return (
    <div className="nested-fields">
      <SettingsForm
        schema={schema}
        path={path}
        value={(value ?? {}) as JsonObject}
        onChange={(changed, typing) => onChange(unlessEmpty(changed), typing)}
        optional={value === undefined}
      />
    </div>
  );
}

/** The field paths that a setting reads, each with the schema that says of which input. */
function pathsRead(schema: Schema, value: Json | undefined): [string, Schema][] {
  if (typeof value === 'string') return schema.widget === 'fieldPath' && !schema.creates ? [[value, schema]] : [];
  const inner = schema.items ?? schema.additionalProperties;
  if (typeof inner !== 'object') return [];
  return Object.entries(value ?? {}).flatMap(([key, item]): [string, Schema][] => [
    ...(schema.input && !schema.items ? [[key, schema] as [string, Schema]] : []),
    ...pathsRead(inner, item),
  ]);
}

function unseenWarning(form: FormState, read: [string, Schema][]): string | undefined {
  const unseen = read.flatMap(([path, schema]) => {
    const fields = fieldsFor(form, schema);
    return fields && isUnseen(fields, path) ? { path, fields, input: schema.input } : [];
  });
  const [first] = unseen;
  if (!first) return undefined;
  const paths = unseen.filter(({ input }) => input === first.input).map(({ path }) => `“${path}”`);
  const samples = plural(first.fields.records.length, 'sample') + (first.input ? ` of ${first.input}` : '');
  return `${paths.join(', ')} ${paths.length > 1 ? 'are' : 'is'} not in the ${samples}. Check the spelling.`;
}

export interface SettingsFormProps {
  /** Of an object. */
  schema: Schema;
  value: JsonObject;
  onChange: OnChange<JsonObject>;
  path?: Place;
  /** The object may be left out, so nothing in it is missing yet. */
  optional?: boolean;
  /** Shown below the last of these settings that is not advanced. */
  addition?: { below: string[]; content: ReactElement } | undefined;
}

/** A form made from a JSON Schema. */
export function SettingsForm({
  schema,
  value,
  onChange,
  path = [],
  optional,
  addition,
}: SettingsFormProps): ReactElement {
  const form = useContext(FormContext);
  const { problems, revealed } = form;
  const { properties = {}, required = [] } = schema;
  const names = Object.keys(properties).filter((name) => isRelevant(name, properties, value));
  const advanced = names.filter((name) => properties[name]?.advanced);
  const basic = names.filter((name) => !advanced.includes(name));
  const additionAt = basic.findLastIndex((name) => addition?.below.includes(name)) + 1;
  const changedAdvanced = advanced.filter((name) => value[name] !== undefined).length;
  const needsAttention = [...problems, ...(revealed ? [revealed] : [])].some((place) =>
    advanced.some((name) => isWithin(place.path, [...path, name])),
  );
  const [unfolded, setUnfolded] = useState(false);
  const [attended, setAttended] = useState(false);
  if (needsAttention !== attended) {
    setAttended(needsAttention);
    if (needsAttention) setUnfolded(true);
  }
  const set = (name: string, item: Json | undefined, typing?: boolean): void =>
    onChange(patched(value, { [name]: item }), typing);

  const field = (name: string): ReactElement => {
    const setting = { title: humanize(name), ...properties[name] };
    const kind = kindOf(setting, value[name]);
    return (
      <SettingField
        key={name}
        path={[...path, name]}
        label={setting.title}
        help={setting.description}
        warning={unseenWarning(form, pathsRead(setting, value[name]))}
        missing={!optional && required.includes(name) && value[name] === undefined}
        nested={kind === 'group'}
        inline={kind === 'boolean'}
      >
        {(control) => (
          <Widget
            schema={setting}
            value={value[name]}
            path={[...path, name]}
            control={control}
            onChange={(item, typing) => set(name, item, typing)}
          />
        )}
      </SettingField>
    );
  };

  return (
    <div className="stack">
      {Object.keys(value)
        .filter((name) => !Object.hasOwn(properties, name))
        .map((name) => (
          <Banner
            key={name}
            inset
            tone="danger"
            actions={
              <Button small onClick={() => set(name, undefined)}>
                Remove
              </Button>
            }
          >
            {problems.find((problem) => isWithin(problem.path, [...path, name]))?.message ??
              `There is no setting “${name}”.`}
          </Banner>
        ))}
      {basic.map(field).toSpliced(additionAt, 0, <Fragment key="/">{addition?.content}</Fragment>)}
      {advanced.length > 0 && !isViewer() && (
        <button type="button" className="disclosure" aria-expanded={unfolded} onClick={() => setUnfolded(!unfolded)}>
          <ChevronRight size={14} />
          Advanced
          {changedAdvanced > 0 && <Badge tone="accent">{changedAdvanced} set</Badge>}
        </button>
      )}
      {(unfolded || isViewer()) && advanced.map(field)}
    </div>
  );
}
