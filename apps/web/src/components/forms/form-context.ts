import type { Place, Problem } from '@millrace/flow';
import { isWithin } from '@millrace/flow';
import type { Json } from '@millrace/records';
import { type ComponentType, createContext } from 'react';
import type { ControlProps } from '../../ui/index.ts';
import type { Part } from './connection/connection.ts';
import type { SampleFields } from './sample-fields.ts';
import type { Schema } from './schema.ts';

/** `typing` is set while the text may be incomplete; the whole of it follows when the field is left. */
export type OnChange<Value = Json> = (value: Value | undefined, typing?: boolean) => void;

export interface WidgetProps {
  schema: Schema;
  value: Json | undefined;
  onChange: OnChange;
  control: ControlProps;
  /** From the top of the settings. */
  path: Place;
}

/** `Item` draws what a collection holds. */
export type CollectionProps = WidgetProps & { Item: ComponentType<WidgetProps> };

export interface FormState {
  /** With paths from the top of the settings. */
  problems: Problem[];
  /** The setting to focus. Each request is a new object. */
  revealed?: { path: Place };
  fields?: SampleFields;
  /** Whose settings they are, if that has a connection. */
  part?: Part | undefined;
  /** The fields of each named input. */
  inputs?: Map<string, SampleFields>;
}

export const FormContext = createContext<FormState>({ problems: [] });

/** The fields that a setting may name: those of its own input, if it says which that is. */
export function fieldsFor({ fields, inputs }: FormState, { input }: Schema): SampleFields | undefined {
  return input === undefined ? fields : inputs?.get(input);
}

/** The problems under a place, with paths that lead on from it. */
export function problemsUnder(problems: Problem[], place: Place): Problem[] {
  return problems
    .filter(({ path }) => isWithin(path, place))
    .map((problem) => ({ ...problem, path: problem.path.slice(place.length) }));
}

/** A problem's message starts with whose setting it is, which goes without saying beside that setting. */
export function withoutOwner(message: string): string {
  return message.replace(/^"[^"]*"(, setting "[^"]*")?: /, '');
}
