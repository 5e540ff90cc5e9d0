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
  type Group,
  type NifiFlow,
  OUTSIDE_SERVICE,
  type Processor,
  type Property,
} from './model.ts';
import { knownProperties, notCarriedOver } from './properties.ts';
import { attributeName, type References } from './references.ts';

/** What the parts of one import share. */
export interface Surroundings {
  nifi: NifiFlow;
  graph: Graph;
  draft: ImportDraft;
  references: References;
  /** The services that converted parts use, each with the properties that none of those has read. */
  folded: Map<Component, Set<Property>>;
  /** The services whose settings are kept in a placeholder. */
  kept: Set<Component>;
  /** The secret parameter that was made for each property. */
  secrets: Map<Property | string, string>;
  /** The ids of the lookup services that are in the flow. */
  lookups: ReadonlyMap<Component, string>;
  spend(steps: number): void;
  /** Adds a lookup service to the flow, once, and answers with its id. */
  lookupService(service: Component, user: Processor): string;
}

/** What is learned while one processor or service is converted, also from its services and neighbours. */
class Notes {
  readonly differences: string[] = [];
  readonly read = new Set<Property>();
  readonly services = new Set<Component>();
}

const JDBC_PASSWORD = /(?<=[;?&](?:password|pwd)=)(?!#\{)[^;&]+|(?<=\/\/[^:/@]{1,100}:)(?!#\{)[^@/]{1,200}(?=@)/gi;
/** With these, a property named `token` says where a token is, and is none itself. */
const TAKES_PATHS = /^(Evaluate|Extract|Route)|^(Update|Lookup|Partition|Fork|Query|Deduplicate)Record$|RecordField$/;
const LIKE_A_PATH = /^\s*(\.{0,2}\/|\w+\s*\()/;
const SETS_TEXT = /^(UpdateAttribute|GenerateFlowFile)$/;
const SETS_ANY = /Script|^(InputPort|RemoteProcessGroup|Listen|HandleHttp|Consume)|ToAttributes$/;
const SET_BY_NIFI = /^((file|http|split|s3|sftp|schema|mime|querydbtable|generatetablefetch)\.|(tablename|path)$)/;
const SOLE_NAME = /\$\{([\w.-]+)\}/g;

/**
 * A processor or service while it is converted. It finds properties by any of their names, and remembers which were
 * read, so that the report can name the others. So read a property only where the result depends on it.
 */
export class Part {
  private readonly unread: Set<Property>;

  constructor(
    readonly component: Component,
    /** The processor itself, or the one that uses the service. */
    readonly processor: Processor,
    readonly around: Surroundings,
    private readonly notes = new Notes(),
  ) {
    around.spend(component.properties.length);
    this.unread = new Set(component.properties);
  }

  get type(): string {
    return this.component.type;
  }

  /** How it will behave differently, if it is converted. */
  get differences(): string[] {
    return this.notes.differences;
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
    return new Part(processor, processor, this.around, this.notes);
  }

  /** Another processor, to look at in passing. Nothing that is said or read of it counts. */
  aside(processor: Processor): Part {
    return new Part(processor, processor, this.around);
  }

  differs(message: string): void {
    if (!this.differences.includes(message)) this.differences.push(message);
  }

  private markRead(properties: Property[]): void {
    for (const property of properties) {
      this.unread.delete(property);
      this.notes.read.add(property);
    }
  }

  private find(names: string[]): Property | undefined {
    const wanted = new Set(names.map((name) => name.toLowerCase()));
    const found = this.component.properties.filter(
      ({ key, displayName = key, aliases = [], isDynamic }) =>
        !isDynamic && [key, displayName, ...aliases].some((name) => wanted.has(name.toLowerCase())),
    );
    this.markRead(found);
    return found.find(({ value }) => value);
  }

  private secretFor(owner: Property | string, name: string): string {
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
    // Of NiFi's own properties, one such as `ssl-client-auth` is a choice.
    const isChoice = (): boolean =>
      knownProperties(this.type).some(({ names, choices }) => names.includes(key) && choices.length > 0);
    if (isLiteral && !isService && (isSensitive || (isSecretName(key) && !isChoice() && !TAKES_PATHS.test(this.type))))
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
    const isVariable = !text.replace(SOLE_NAME, (all, name: string) => (this.mayBeSet(name) ? all : '')).includes('${');
    if (isVariable) return text.replace(SOLE_NAME, (_all, name: string) => this.around.references.missing(name));
    throw new Unconvertible(`Its ${names[0]} is computed for each FlowFile, and here it is the same for all records.`);
  }

  /** Whether an attribute of this name could be on its FlowFiles. If not, it is a variable that the export lacks. */
  private mayBeSet(name: string): boolean {
    const sets = ({ type, properties }: Processor): boolean =>
      SETS_ANY.test(type) || properties.some(({ key }) => key === name || name.startsWith(`${key}.`));
    return this.isFed && (SET_BY_NIFI.test(name) || this.around.graph.upstream(this.processor).some(sets));
  }

  /** Fills in the attributes to which all that is upstream gives one fixed value. */
  settled(text: string | undefined): string | undefined {
    if (!text?.includes('${')) return text;
    const upstream = this.around.graph.upstream(this.processor);
    return text.replace(SOLE_NAME, (all, name: string) => {
      const values = upstream.flatMap((setter) => {
        const given = setter.properties.filter(({ key }) => attributeName(key) === name);
        // In other processors, a property of that name is a path or a pattern that finds the value.
        return given.map((it) => (SETS_TEXT.test(setter.type) ? this.other(setter).valueOf(it) : all));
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
    return property
      ? this.valueOf({ ...property, isSensitive: true })
      : this.secretFor(`${this.component.id} ${names[0]}`, names[0] ?? '');
  }

  serviceAt({ value = '', isService }: Property): Component | undefined {
    const { services, root } = this.around.nifi;
    for (let group: Group | undefined = this.component.group; group; group = group.parent)
      if (group.services.has(value)) return group.services.get(value);
    if (isService && value && !services.has(value))
      services.set(value, bareComponent(value, OUTSIDE_SERVICE, value, root));
    return services.get(value);
  }

  /** The service that a property names. */
  service(...names: string[]): Part | undefined {
    const property = this.find(names);
    const service = property && this.serviceAt({ ...property, isService: true });
    if (!service) return undefined;
    this.notes.services.add(service);
    return new Part(service, this.processor, this.around, this.notes);
  }

  /** Declares properties harmless: they only tune how NiFi works, or have no effect beside its other settings. */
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
    this.markRead(found);
    return found.map((property) => [this.withOwnPath(property.key), this.valueOf(property)]);
  }

  /** Once it is converted: tells of its own unread properties, and notes those of its services, which others may read. */
  account(): void {
    const { folded } = this.around;
    const message = notCarriedOver(this.unread);
    if (message) this.differs(message);
    for (const service of this.notes.services) {
      const unread = folded.get(service) ?? service.properties;
      folded.set(service, new Set([...unread].filter((property) => !this.notes.read.has(property))));
    }
  }
}
