import type { Point } from '@millrace/flow';

export interface Property {
  key: string;
  /** Undefined means its default. */
  value: string | undefined;
  displayName?: string;
  /** Its names in other versions of NiFi. */
  aliases?: string[];
  /** Whether the user named it. Older definitions do not say. */
  isDynamic?: boolean;
  isSensitive?: boolean;
  isService?: boolean;
  defaultValue?: string;
}

/** A processor or a controller service. */
export interface Component {
  id: string;
  name: string;
  /** The last part of its Java class. */
  type: string;
  /** NiFi's major version. Templates of NiFi 0.x name none. */
  version: number;
  comments: string;
  properties: Property[];
  /** What its Advanced dialog holds. */
  annotationData: string;
  group: Group;
}

export interface Processor extends Component {
  position: Point | undefined;
  isDisabled: boolean;
  isCron: boolean;
  period: string;
  autoTerminated: string[];
  /** Zero if no relationship is retried. */
  retries: number;
}

/** A funnel or a port, which only passes things on. */
export interface Junction {
  id: string;
  type: 'Funnel' | 'InputPort' | 'OutputPort';
  name: string;
  position: Point | undefined;
  group: Group;
}

export interface Link {
  from: string;
  to: string;
  relationships: string[];
  limit: number;
  limitBytes: string;
  expiration: string;
  prioritizers: string[];
}

export interface Label extends Point {
  text: string;
  width: number;
  height: number;
}

export interface Group {
  name: string;
  comments: string;
  position: Point | undefined;
  parent: Group | undefined;
  groups: Group[];
  labels: Label[];
  parameterContext: string | undefined;
  variables: Map<string, string>;
  /** Its own, by their ids. Copies of a group have the same ids. */
  services: Map<string, Component>;
}

export interface Parameter {
  name: string;
  value: string | undefined;
  isSensitive: boolean;
  description: string | undefined;
}

export interface ParameterContext {
  parameters: Map<string, Parameter>;
  inherits: string[];
}

/** An exported flow, with the parts of all its groups side by side. */
export interface NifiFlow {
  kind: 'NiFi template' | 'NiFi flow definition';
  root: Group;
  processors: Processor[];
  junctions: Junction[];
  links: Link[];
  /** By each id that they go by. Of a service outside the export, only the name is known. */
  services: Map<string, Component>;
  contexts: Map<string, ParameterContext>;
}

/** The type of a service that the export refers to but does not hold. */
export const OUTSIDE_SERVICE = 'OutsideService';

export function bareComponent(id: string, type: string, name: string, group: Group): Component {
  return { id, type, name, group, version: 0, comments: '', properties: [], annotationData: '' };
}

/** A processor in the place of something else that records come from or go to. */
export function bareProcessor(component: Component, position: Point | undefined): Processor {
  return { ...component, position, isDisabled: false, isCron: false, period: '', autoTerminated: [], retries: 0 };
}
