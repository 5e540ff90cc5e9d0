import { isSecretName, soleParameter } from '@millrace/flow';
import type { Json } from '@millrace/records';
import type { ImportDraft } from '../draft.ts';
import { Unconvertible } from './conversion.ts';
import { pathWithOwnFunctions } from './functions.ts';
import type { Graph } from './graph.ts';
import { parseLenientJson } from './json-text.ts';
import {
  bareComponent,
  type Component,
  type NifiFlow,
  OUTSIDE_SERVICE,
  type Processor,
  type Property,
} from './model.ts';
import { attributeName, type References } from './references.ts';

/** What the parts of one import share. */
export interface Surroundings {
  nifi: NifiFlow;
  graph: Graph;
  draft: ImportDraft;
  references: References;
  /** The services whose settings went into a processor. */
  folded: Set<Component>;
  /** The secret parameter that was made for each property. */
  secrets: Map<Property | Component, string>;
  /** The ids of the lookup services that are in the flow. */
  lookups: ReadonlyMap<Component, string>;
  spend(steps: number): void;
  /** Adds a lookup service to the flow, once, and answers with its id. */
  lookupService(service: Component, user: Processor): string;
}

const SWITCHED_OFF = /^(false|disabled|none|0|)$/i;
const JDBC_PASSWORD = /(?<=[;?&](?:password|pwd)=)(?!#\{)[^;&]+|(?<=\/\/[^:/@]{1,100}:)(?!#\{)[^@/]{1,200}(?=@)/gi;
/** With these, a property named `token` says where a token is, and is none itself. */
const TAKES_PATHS = /^(Evaluate|Extract|Route)|^(Update|Lookup|Partition|Fork|Query|Deduplicate)Record$|RecordField$/;
const LIKE_A_PATH = /^\s*(\.{0,2}\/|\w+\s*\()/;
const SOLE_NAME = /\$\{([\w.-]+)\}/g;

/**
 * A processor or service while it is converted. It finds properties by any of their names, and remembers which were
 * read, so that the report can name the others.
 */
export class Part {
  private readonly unread: Set<Property>;

  constructor(
    readonly component: Component,
    /** The processor itself, or the one that uses the service. */
    readonly processor: Processor,
    readonly around: Surroundings,
    /** How it will behave differently, if it is converted. */
    readonly differences: string[] = [],
  ) {
    around.spend(component.properties.length);
    this.unread = new Set(component.properties);
  }

  get type(): string {
    return this.component.type;
  }

  get isFed(): boolean {
    return this.around.graph.feeders(this.processor).length > 0;
  }

  /** Whether another processor gets what leaves by this relationship. */
  leads(relationship: string): boolean {
    return this.around.graph.arrivals(this.processor, relationship).length > 0;
  }

  /** Another processor, to look at. What is said of it counts for this one. */
  other(processor: Processor): Part {
    return new Part(processor, processor, this.around, this.differences);
  }

  differs(message: string): void {
    this.differences.push(message);
  }

  private find(names: string[]): Property | undefined {
    const wanted = new Set(names.map((name) => name.toLowerCase()));
    const found = this.component.properties.filter(
      ({ key, displayName = key, isDynamic }) =>
        !isDynamic && (wanted.has(key.toLowerCase()) || wanted.has(displayName.toLowerCase())),
    );
    for (const property of found) this.unread.delete(property);
    return found.find(({ value }) => value);
  }

  private secretFor(owner: Property | Component, name: string): string {
    const { secrets, draft } = this.around;
    const made =
      secrets.get(owner) ??
      draft.addParameter(`${this.component.name} ${name}`.toLowerCase().replace(/\W+/g, '_'), { secret: true });
    secrets.set(owner, made);
    return made;
  }

  /** With its parameters and attributes renamed, and a secret parameter in the place of a password. */
  valueOf(property: Property): string {
    const { key, value = '', isSensitive, isService } = property;
    this.around.spend(value.length / 16);
    const isLiteral = !/[$#]\{/.test(value) && !/^(true|false|)$/i.test(value);
    if (isLiteral && !isService && (isSensitive || (isSecretName(key) && !TAKES_PATHS.test(this.type))))
      return this.secretFor(property, key);
    const text = this.around.references.translate(value, this.component.group, isSensitive);
    return text.startsWith('jdbc:')
      ? text.replace(JDBC_PASSWORD, () => this.secretFor(property, 'URL password'))
      : this.withOwnPath(text);
  }

  private withOwnPath(text: string): string {
    return /Record(Field)?$/.test(this.type) && LIKE_A_PATH.test(text) ? pathWithOwnFunctions(text) : text;
  }

  /** Undefined if it is unset or empty. */
  text(...names: string[]): string | undefined {
    const property = this.find(names);
    return property && this.valueOf(property);
  }

  /** For a setting that takes no expression. One that is the same for all records becomes its value, or a parameter. */
  fixed(...names: string[]): string | undefined {
    const text = this.settled(this.text(...names));
    if (!text?.includes('${')) return text;
    const isVariable = !this.isFed && !text.replace(SOLE_NAME, '').includes('${');
    if (isVariable) return text.replace(SOLE_NAME, (_all, name: string) => this.around.references.missing(name));
    throw new Unconvertible(`Its ${names[0]} is computed for each FlowFile, and here it is the same for all records.`);
  }

  /** Fills in the attributes to which all that is upstream gives one fixed value. */
  settled(text: string | undefined): string | undefined {
    if (!text?.includes('${')) return text;
    const setters = this.around.graph.upstream(this.processor).filter(({ type }) => type === 'UpdateAttribute');
    return text.replace(SOLE_NAME, (all, name: string) => {
      const values = setters.flatMap((setter) => {
        const other = this.other(setter);
        return setter.properties.filter(({ key }) => attributeName(key) === name).map((it) => other.valueOf(it));
      });
      const [only = all] = values;
      return new Set(values).size === 1 && !only.includes('${') ? only : all;
    });
  }

  required(...names: string[]): string {
    const text = this.fixed(...names);
    if (text === undefined) throw new Unconvertible(`It has no ${names[0]}.`);
    return text;
  }

  /** In lower case, for a property that decides what the part becomes. A parameter counts as its default. */
  choice(...names: string[]): string | undefined {
    const text = this.settled(this.text(...names));
    return text && this.around.references.filled(text).trim().toLowerCase();
  }

  flag(fallback: boolean, ...names: string[]): boolean {
    const text = this.choice(...names);
    return text === undefined ? fallback : text === 'true';
  }

  integer(...names: string[]): number | string | undefined {
    const text = this.fixed(...names)?.trim();
    return text && /^\d{1,15}$/.test(text) ? Number(text) : text;
  }

  json(...names: string[]): Json | undefined {
    const text = this.fixed(...names)?.trim();
    if (!text || soleParameter(text)) return text || undefined;
    const json = parseLenientJson(text);
    if (json === undefined) throw new Unconvertible(`Its ${names[0]} cannot be read as JSON.`);
    return json;
  }

  /** NiFi exports no password, so one that is needed becomes a parameter even if it is unset. */
  secret(...names: string[]): string {
    const property = this.find(names);
    return property ? this.valueOf({ ...property, isSensitive: true }) : this.secretFor(this.component, names[0] ?? '');
  }

  serviceAt({ value = '', isService }: Property): Component | undefined {
    const { services, root } = this.around.nifi;
    if (isService && value && !services.has(value))
      services.set(value, bareComponent(value, OUTSIDE_SERVICE, value, root));
    return services.get(value);
  }

  /** The service that a property names. */
  service(...names: string[]): Part | undefined {
    const property = this.find(names);
    const service = property && this.serviceAt({ ...property, isService: true });
    if (!service) return undefined;
    this.around.folded.add(service);
    return new Part(service, this.processor, this.around, this.differences);
  }

  /** For properties that only tune how NiFi works. */
  skip(...names: string[]): void {
    this.find(names);
  }

  /** For a property that has no equivalent, and that changes the result unless it is unset or has the usual value. */
  expect(usual: string | undefined, ...names: string[]): void {
    const value = this.choice(...names);
    if (value !== undefined && value !== usual) throw new Unconvertible(`Its setting ${names[0]} has no equivalent.`);
  }

  /** The properties that the user named. All others must have been read by now. */
  dynamic(fits: (key: string) => boolean = () => true): [key: string, value: string][] {
    const found = [...this.unread].filter(
      ({ key, displayName = key, isDynamic = displayName === key, value }) =>
        isDynamic && value !== undefined && fits(key),
    );
    for (const property of found) this.unread.delete(property);
    return found.map((property) => [this.withOwnPath(property.key), this.valueOf(property)]);
  }

  /** Tells of the properties that are set but were not read. */
  reportUnread(): void {
    const set = [...this.unread].filter(
      ({ value = '', defaultValue }) => value !== defaultValue && !SWITCHED_OFF.test(value),
    );
    if (set.length === 0) return;
    const whose = this.component === this.processor ? '' : ` of "${this.component.name}"`;
    this.differs(
      `These settings${whose} are not carried over: ${set.map((it) => it.displayName ?? it.key).join(', ')}.`,
    );
  }
}
