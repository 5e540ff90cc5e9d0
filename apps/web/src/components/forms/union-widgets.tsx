import type { Json, JsonObject } from '@millrace/records';
import { Sparkles } from 'lucide-react';
import { type ReactElement, useContext, useState } from 'react';
import { humanize } from '../../stores/catalogue.ts';
import { Button, Segments, Select } from '../../ui/index.ts';
import { type CollectionProps, FormContext } from './form-context.ts';
import { suggestTypes } from './sample-fields.ts';
import { fits, optionsOf, type Schema } from './schema.ts';

/** More would not fit side by side in the inspector. */
const MOST_SEGMENTS = 3;

const SHAPE_NAMES: Record<string, string> = {
  string: 'Text',
  array: 'List',
  object: 'Details',
  boolean: 'On or off',
  integer: 'Number',
};

/** The setting whose fixed value tells this option from the others. */
function tagOf({ properties = {} }: Schema): [string, Json] | undefined {
  return Object.entries(properties).flatMap(([name, { const: tag }]): [string, Json][] =>
    tag === undefined ? [] : [[name, tag]],
  )[0];
}

function optionName(option: Schema): string {
  const name =
    option.const ??
    tagOf(option)?.[1] ??
    option.required?.[0] ??
    SHAPE_NAMES[option.type ?? ''] ??
    option.type ??
    'Other';
  return option.title ?? humanize(String(name));
}

/** A switch between the shapes that a setting can have, and the chosen shape's control. */
export function UnionWidget({ schema, value, onChange, control, path, Item }: CollectionProps): ReactElement {
  const options = optionsOf(schema);
  const [picked, setPicked] = useState<number>();
  const current = value ?? (picked === undefined ? schema.default : undefined);
  const knowsKeys = ({ properties }: Schema): boolean =>
    !properties || Object.keys(current ?? {}).every((key) => key in properties);
  const fitting = options.flatMap((option, index) =>
    current !== undefined && fits(option, current) && knowsKeys(option) ? index : [],
  );
  const index =
    picked !== undefined && (current === undefined || fitting.includes(picked))
      ? picked
      : (fitting[0] ?? (schema.placeholder ? -1 : 0));
  const option = options[index];
  const modes = options.map((mode, at) => ({ value: String(at), label: optionName(mode) }));
  const Switcher = modes.length > MOST_SEGMENTS ? Select : Segments;
  return (
    <div className="stack tight">
      <Switcher
        {...control}
        value={String(index)}
        options={schema.placeholder ? [{ value: '-1', label: schema.placeholder }, ...modes] : modes}
        onChange={(mode) => {
          const chosen = options[Number(mode)];
          const tag = chosen && tagOf(chosen);
          setPicked(chosen?.const === undefined ? Number(mode) : undefined);
          onChange(chosen?.const ?? (tag && Object.fromEntries([tag])));
        }}
      />
      {option && option.const === undefined && (
        <Item
          key={index}
          schema={{ ...option, title: schema.title }}
          value={value}
          onChange={onChange}
          path={path}
          control={{ 'aria-label': `${schema.title}: ${optionName(option)}` }}
        />
      )}
    </div>
  );
}

/** Types by field, which can be suggested from the samples, or "infer". */
export function TypesWidget(props: CollectionProps): ReactElement {
  const { schema, value, onChange } = props;
  const { fields } = useContext(FormContext);
  const given = typeof value === 'object' ? (value as JsonObject) : {};
  const suggested = Object.entries(fields ? suggestTypes(fields) : {}).filter(([path]) => !Object.hasOwn(given, path));
  const byField = (option: Schema): Schema => ({
    ...option,
    title: 'By field',
    keyTitle: schema.keyTitle,
    propertyNames: { widget: 'fieldPath' },
    additionalProperties: {
      ...(option.additionalProperties as Schema),
      title: 'Type',
      labels: { objectId: 'ObjectId' },
    },
  });
  const modes = optionsOf(schema).map((option) => (option.const === undefined ? byField(option) : option));
  return (
    <div className="stack tight">
      <UnionWidget {...props} schema={{ ...schema, anyOf: modes, placeholder: 'As they are' }} />
      {suggested.length > 0 && value !== 'infer' && (
        <Button
          small
          icon={Sparkles}
          style={{ alignSelf: 'start' }}
          title={suggested.map((entry) => entry.join(': ')).join('\n')}
          onClick={() => onChange({ ...given, ...Object.fromEntries(suggested) })}
        >
          Use {suggested.length} suggested from the samples
        </Button>
      )}
    </div>
  );
}
