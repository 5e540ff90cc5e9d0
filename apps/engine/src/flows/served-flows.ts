import { extractSecrets, type Flow, isError, movedProcessors } from '@millrace/flow';
import type { FlowStatus, SubFlows } from '@millrace/flow/api';
import type { Engine } from '../engine.ts';
import type { Print } from '../log.ts';
import type { FlowController } from '../runtime/control/flow-controller.ts';
import { Serial } from '../runtime/serial.ts';
import { UserError } from '../user-error.ts';
import { usesDefaultMongo } from './fallbacks.ts';
import { describeDamage, type FlowEntry, FlowFolder, type SavedFlow } from './flow-folder.ts';
import { prepareFlow } from './prepare.ts';
import type { PreparedFlow } from './prepared-flow.ts';
import { readSubFlows, type SubFlowFiles, withStoredSecrets } from './sub-flows/files.ts';
import { findSteps } from './sub-flows/steps.ts';

const POLL_MS = 1000;
/** Git and some editors remove a file for a moment when they replace it. */
const GONE_AFTER_MS = 1500;

export function readable(entry: FlowEntry): SavedFlow {
  if (entry.saved) return entry.saved;
  throw new UserError('invalid', 'unreadable_flow', describeDamage(entry), entry.damage);
}

/** What is known of a flow whose file is, or just was, in the folder. */
interface Followed {
  controller: FlowController;
  turns: Serial;
  /** The entry that was last looked at, and whether the controller has it. */
  latest?: { entry: FlowEntry; prepared: PreparedFlow; isLoaded: boolean };
  /** What the controller has. */
  loaded?: Flow;
  /** Settles once the running flow has switched to what was last loaded. */
  switched?: Promise<void>;
  missingSince?: number;
}

/** Keeps each flow's controller in step with its file. */
export class ServedFlows {
  readonly folder: FlowFolder;
  private readonly followed = new Map<string, Followed>();
  private timer: NodeJS.Timeout | undefined;
  private polling: Promise<void> | undefined;
  private lastTrouble: string | undefined;
  /** The local MongoDB is started ahead of need, once, so that the first Start or preview does not wait for it. */
  private mongoWarmUp: Promise<unknown> | undefined;
  private isClosed = false;

  constructor(
    path: string,
    readonly engine: Engine,
    private readonly print: Print,
  ) {
    this.folder = new FlowFolder(path, engine);
  }

  /** Starts again what was running, and from then on notices outside edits. */
  async open(): Promise<void> {
    for (const entry of await this.folder.list()) {
      if (!entry.saved) continue;
      const { controller } = await this.follow(entry);
      await controller
        .restore()
        .catch((error: Error) =>
          this.print(`${entry.file.id} did not restart: ${error.message}`, { level: 'error', flow: entry.file.id }),
        );
    }
    this.pollLater();
  }

  async close(): Promise<void> {
    this.isClosed = true;
    clearTimeout(this.timer);
    await this.polling;
  }

  async saved(id: string): Promise<SavedFlow> {
    return readable(await this.folder.entry(id));
  }

  /** The saved flow or a draft of it, with the flow's secrets filled in. `drafts` of sub-flows go by file. */
  async prepare(saved: SavedFlow, flow: Flow = saved.flow, drafts?: Map<string, Flow>): Promise<PreparedFlow> {
    const { registry, environment, confinement } = this.engine;
    const storedSecrets = await this.folder.secrets.values(saved, flow);
    const files = flow === saved.flow ? saved.subFlows : await readSubFlows(saved.file, flow, confinement, drafts);
    const subFlows = await withStoredSecrets(files, (file) => this.secretsOf(file, drafts?.get(file)));
    return prepareFlow({ file: saved.file, flow, registry, confinement, environment, storedSecrets, subFlows });
  }

  async byFile(drafts: Record<string, Flow> = {}): Promise<Map<string, Flow>> {
    const files = Object.entries(drafts).map(async ([id, flow]) => [(await this.saved(id)).file, flow] as const);
    return new Map(await Promise.all(files));
  }

  /** With no secret in them. */
  async describeSteps(file: string, flow: Flow, files: SubFlowFiles): Promise<SubFlows> {
    const ids = new Map((await this.folder.list()).map((entry) => [entry.file.path, entry.file.id]));
    const described = Array.from(findSteps(file, flow, files).steps, ([step, found]) => [
      step,
      { id: ids.get(found.file), flow: extractSecrets(found.flow, this.engine.registry.catalogue()).flow },
    ]);
    return Object.fromEntries(described);
  }

  async controller(id: string): Promise<FlowController> {
    return (await this.follow(await this.folder.entry(id))).controller;
  }

  /** After a change made through the API, which a running flow takes even if a processor then has to wait. */
  async apply(id: string): Promise<void> {
    const entry = await this.folder.entry(id);
    await (await this.follow(entry, true)).switched;
    for (const other of await this.folder.list()) {
      if (other.saved?.subFlows.has(entry.file.path)) await (await this.follow(other)).switched;
    }
  }

  async status(id: string): Promise<FlowStatus> {
    return this.statusOf(await this.folder.entry(id));
  }

  async statuses(): Promise<Record<string, FlowStatus>> {
    const entries = (await this.folder.list()).filter(({ saved }) => saved);
    return Object.fromEntries(await Promise.all(entries.map(async (it) => [it.file.id, await this.statusOf(it)])));
  }

  async delete(id: string): Promise<void> {
    const { file, saved } = await this.folder.entry(id);
    const controller = this.engine.controller(file.path);
    if (controller.isRunning || (saved && (await this.status(id)).state === 'elsewhere')) {
      throw new UserError('conflict', 'flow_running', 'Stop the flow before deleting it.');
    }
    const users = (await this.folder.list()).filter(
      (other) => other.file.id !== id && other.saved?.subFlows.has(file.path),
    );
    if (users.length > 0) {
      const names = users.map((user) => `"${user.saved?.flow.name}"`).join(', ');
      throw new UserError('conflict', 'flow_in_use', `It is a sub-flow of ${names}. Remove its step there first.`);
    }
    // The file goes first: if it cannot be removed, nothing is lost.
    await this.folder.delete(id);
    this.followed.delete(id);
    await controller.erase();
  }

  private async secretsOf(file: string, draft?: Flow): Promise<Record<string, string>> {
    const { saved } = (await this.folder.list()).find((entry) => entry.file.path === file) ?? {};
    return saved ? this.folder.secrets.values(saved, draft) : this.engine.secrets.values(this.engine.flowKey(file));
  }

  private async statusOf(entry: FlowEntry): Promise<FlowStatus> {
    const { controller } = await this.follow(entry);
    const damage = entry.damage.length > 0 ? describeDamage(entry) : undefined;
    return { ...(await controller.status()), version: readable(entry).version, damage };
  }

  private follow(entry: FlowEntry, evenIfInvalid = false): Promise<Followed> {
    const saved = readable(entry);
    const followed = this.followed.get(saved.id) ?? {
      controller: this.engine.controller(saved.file),
      turns: new Serial(),
    };
    this.followed.set(saved.id, followed);
    followed.controller.refresh = async () => (await this.follow(await this.folder.entry(saved.id))).switched;
    return followed.turns.run(async () => {
      const { controller } = followed;
      if (followed.latest?.entry !== entry) {
        followed.latest = { entry, prepared: await this.prepare(saved), isLoaded: false };
        this.notice(entry, followed.latest.prepared);
      }
      const { latest } = followed;
      const keepsOldVersion = controller.isRunning && !evenIfInvalid && latest.prepared.problems.some(isError);
      if (latest.isLoaded || keepsOldVersion) return followed;
      latest.isLoaded = true;
      const moves = followed.loaded && movedProcessors(followed.loaded, latest.prepared.bound);
      followed.loaded = latest.prepared.bound;
      // Not awaited: switching waits for the flow's work in hand, and its status must not.
      followed.switched = controller.load(latest.prepared, saved.version, undefined, moves);
      followed.switched.catch((error: Error) => this.print(`${saved.id} was not updated: ${error.message}`));
      return followed;
    });
  }

  private notice(entry: FlowEntry, { bound }: PreparedFlow): void {
    if (entry.damage.length > 0) this.print(`${describeDamage(entry)} Its last good version is used.`);
    if (!usesDefaultMongo(bound, this.engine.registry.catalogue()) || this.mongoWarmUp) return;
    this.mongoWarmUp = this.engine.defaultMongoUri(this.folder.path).catch((error: Error) => {
      if (!this.isClosed) this.print(error.message);
    });
  }

  /** Polling works on every file system, and sees through links. */
  private pollLater(): void {
    if (this.isClosed) return;
    this.timer = setTimeout(() => {
      this.polling = this.poll()
        .catch(({ message }: Error) => {
          if (message !== this.lastTrouble) this.print(`Cannot follow the flows in ${this.folder.path}: ${message}`);
          this.lastTrouble = message;
        })
        .finally(() => this.pollLater());
    }, POLL_MS);
  }

  private async poll(): Promise<void> {
    const entries = (await this.folder.list()).filter(({ saved }) => saved);
    await Promise.all(entries.map((entry) => this.follow(entry)));
    const present = new Set(entries.map(({ file }) => file.id));
    for (const [id, followed] of this.followed) {
      followed.missingSince = present.has(id) ? undefined : (followed.missingSince ?? Date.now());
      if (followed.missingSince === undefined || Date.now() - followed.missingSince < GONE_AFTER_MS) continue;
      this.followed.delete(id);
      const isRenamed = [...this.followed.values()].some(({ controller }) => controller === followed.controller);
      if (!isRenamed) await this.letGo(id, followed.controller);
    }
  }

  private async letGo(id: string, controller: FlowController): Promise<void> {
    controller.refresh = undefined;
    if (controller.isRunning) {
      this.print(`${id}.json is gone, so its flow stops.`);
      await controller.stop();
    }
    const { queued, held } = await controller.status();
    if (queued + held === 0) return;
    const message = `${id}.json is gone, but records of that flow are still queued or held. Put it back to go on with them.`;
    this.print(`${message} [flow_gone]`, { level: 'warn', flow: id });
  }
}
