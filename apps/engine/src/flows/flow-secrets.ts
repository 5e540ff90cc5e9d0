import {
  type ExtractedSecrets,
  type Flow,
  type FlowParameter,
  idSchema,
  overridingVariable,
  own,
  revisionOf,
  type SecretRevision,
  storedAs,
  withStored,
} from '@millrace/flow';
import type { SavedFlow } from './flow-folder.ts';
import type { Revisions, SecretStore } from './secrets.ts';

const secretsOf = ({ parameters }: Flow): [string, FlowParameter][] =>
  Object.entries(parameters).filter(([, { secret }]) => secret);

const isOf = (saved: SavedFlow | undefined, { flow, createdAt }: SecretRevision): boolean =>
  flow === saved?.id && createdAt === saved.createdAt;

/** Ties the secret parameters of a folder's flows, and of their drafts and versions, to the stored values. */
export class FlowSecrets {
  /** The names of those that give parameters their values. */
  readonly variables: string[];

  constructor(
    private readonly store: SecretStore,
    /** Undefined if that flow was deleted, even if another has its id. */
    private readonly keyOf: (flowId: string, createdAt: string) => Promise<string | undefined>,
    environment: Record<string, string | undefined> = {},
  ) {
    this.variables = Object.keys(environment).filter(
      (name) => name.startsWith('MILLRACE_PARAM_') && environment[name] !== undefined,
    );
  }

  variableFor(name: string): string | undefined {
    return overridingVariable(name, this.variables);
  }

  /** The values that a flow has, or would have with a draft. */
  async values(saved: SavedFlow, draft = saved.flow): Promise<Record<string, string>> {
    const values = new Map(Object.entries(await this.store.values(saved.key, saved.revisions)));
    for (const [name, parameter] of secretsOf(draft)) {
      const named = revisionOf(parameter);
      const value = named && (await this.valueOf(named));
      if (value !== undefined) values.set(name, value);
      else if (named && isOf(saved, named)) values.delete(name);
    }
    return Object.fromEntries(values);
  }

  /** The flow with each secret naming its value, so that the value goes wherever the flow or a part of it goes. */
  async described({ id, key, createdAt, flow, revisions }: SavedFlow): Promise<Flow> {
    const stored = new Map<string, FlowParameter['stored']>();
    for (const [name] of secretsOf(flow).filter(([it]) => !this.variableFor(it))) {
      const value = await this.store.value(key, name, own(revisions, name));
      if (value === undefined) continue;
      const revision = own(revisions, name) ?? (await this.store.firstRevision(key, name));
      stored.set(name, storedAs({ flow: id, createdAt, name, revision }, value));
    }
    return withStored(flow, (name) => stored.get(name));
  }

  /** As `described`, for an earlier version. One of an earlier release may have kinds of secret in its text. */
  async ofVersion(saved: SavedFlow, { flow, values }: ExtractedSecrets, noted: Revisions = {}): Promise<Flow> {
    const revisions = new Map(Object.entries(noted));
    for (const [name, value] of Object.entries(values))
      revisions.set(name, await this.store.add(saved.key, name, value));
    return this.described({ ...saved, flow, revisions: Object.fromEntries(revisions) });
  }

  /**
   * The revisions that a file's secrets have. One that is `written` into the file wins over the stored one, unless it is
   * only a parameter's default there.
   */
  async ofFile(key: string, flow: Flow, written: Record<string, string> = {}, asWritten = flow): Promise<Revisions> {
    const inUse = Object.entries(await this.store.inUse(key));
    const revisions = new Map(inUse.filter(([name]) => own(flow.parameters, name)?.secret));
    for (const [name, value] of Object.entries(written)) {
      const isDefault = own(asWritten.parameters, name)?.default !== undefined;
      if (isDefault && (await this.store.value(key, name, revisions.get(name))) !== undefined) continue;
      revisions.set(name, await this.store.add(key, name, value));
    }
    return Object.fromEntries(revisions);
  }

  /**
   * The revisions to use once a draft is saved. Another flow's value is copied, so that it outlives that flow. A secret
   * that names no value, or one of another engine, keeps the one that it has.
   */
  async ofDraft(key: string, saved: SavedFlow | undefined, { flow, values }: ExtractedSecrets): Promise<Revisions> {
    const revisions: [string, string][] = [];
    for (const [name, parameter] of secretsOf(flow)) {
      const named = revisionOf(parameter);
      const isKept = named?.name === name && isOf(saved, named);
      const value = isKept ? undefined : (own(values, name) ?? (named && (await this.valueOf(named))));
      const otherwise = named && isOf(saved, named) ? named.revision : own(saved?.revisions ?? {}, name);
      const revision = value === undefined ? otherwise : await this.store.add(key, name, value);
      if (revision !== undefined) revisions.push([name, revision]);
    }
    return Object.fromEntries(revisions);
  }

  private async valueOf({ flow, createdAt, name, revision }: SecretRevision): Promise<string | undefined> {
    const key = idSchema.safeParse(name).success ? await this.keyOf(flow, createdAt) : undefined;
    return key && this.store.value(key, name, revision);
  }
}
