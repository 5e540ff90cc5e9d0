import { DEFAULT_INPUT, exitOf, innerId, isPartOf, own, type Ports } from '@millrace/flow';
import type { Preview, PreviewRequest, Sample } from '@millrace/flow/api';
import { parseValue } from '@millrace/records';
import { Batch, NewRecords, outputOf, StepBatch } from '@millrace/records/layout';
import {
  decodeChunk,
  INPUT_ATTRIBUTE,
  MemoryKept,
  MemoryState,
  type OwnedStep,
  type ProcessorDefinition,
  type SourceDefinition,
  temporaryFolder,
} from '@millrace/sdk';
import type { Deployment } from '../runtime/plan/deployment.ts';
import { Concealer } from '../runtime/stage/concealing.ts';
import type { Contexts, Host } from '../runtime/stage/contexts.ts';
import { blame, StageFault } from '../runtime/stage/stage-fault.ts';
import { UserError } from '../user-error.ts';
import { previewContexts } from './contexts.ts';

const SAMPLES = 20;
/** A split may make many records of few. */
const SHOWN_OUTPUTS = 200;

/** Follows a sample through a sub-flow, whose steps each know only their own input. */
const ORIGIN = 'preview.origin';

type Output = Map<string, (Sample & { from?: number })[]>;

function samplesOf(batch: Batch, limit: number): Sample[] {
  const head = batch.select(batch.rows.slice(0, limit));
  return head.texts().map((record, index) => ({ record, attributes: head.attributesOf(index) }));
}

export function batchOf(samples: Sample[]): Batch {
  const records = new NewRecords();
  for (const [index, { record, attributes }] of samples.entries()) {
    let value: unknown;
    try {
      value = parseValue(record);
    } catch (error) {
      throw new UserError('invalid', 'bad_sample', `Sample ${index + 1} is not JSON: ${(error as Error).message}`);
    }
    if (!(value instanceof Map))
      throw new UserError('invalid', 'bad_sample', `Sample ${index + 1} is not a JSON object.`);
    records.add(value, { attributes });
  }
  return records.toArrival().batch;
}

/** Runs a draft's processor, and those before it, on samples in memory. Whatever writes is left out. */
class Trial {
  readonly result: Preview;
  readonly outputs = new Map<string, Output>();

  constructor(
    private readonly deployment: Deployment,
    private readonly request: PreviewRequest,
    private readonly contexts: Contexts,
  ) {
    this.result = { input: [], output: {}, sources: {}, unfetched: [] };
  }

  async run(): Promise<void> {
    const { processor, samples } = this.request;
    const ports = own(this.deployment.prepared.steps, processor);
    if (ports) return this.runStep(processor, ports);
    // Entered first, so that a loop back to it brings nothing.
    this.outputs.set(processor, new Map());
    this.result.input = samples ?? (await this.inputOf(processor));
    this.result.output = Object.fromEntries(await this.outputFor(processor, this.result.input));
  }

  private async runStep(step: string, { inputs, outputs }: Ports): Promise<void> {
    const { deployment, request, result } = this;
    const entries = inputs.map((name) => innerId(step, name));
    for (const id of entries) this.outputs.set(id, new Map());
    for (const id of entries) {
      const samples = request.samples ? (id === entries[0] ? request.samples : []) : await this.inputOf(id);
      const marked = samples.map((it) => ({
        ...it,
        attributes: { ...it.attributes, [ORIGIN]: `${result.input.push(it) - 1}` },
      }));
      this.outputs.set(id, new Map([['success', marked]]));
    }
    const failures: Sample[] = [];
    for (const id of deployment.graph.order().filter((it) => isPartOf(it, step))) {
      const takers = deployment.graph.outputs(id).filter(({ relationships }) => relationships.includes('failure'));
      const failed = (await this.outputOf(id)).get('failure') ?? [];
      if (takers.every(({ to }) => to === exitOf(step, 'failure'))) failures.push(...failed);
    }
    for (const name of [...outputs, 'failure']) {
      const leaving = name === 'failure' ? failures : (this.outputs.get(exitOf(step, name))?.get('success') ?? []);
      if (leaving.length === 0) continue;
      result.output[name] = leaving.map(({ record, attributes: { [ORIGIN]: origin, ...attributes } = {} }) => ({
        record,
        attributes,
        from: Number(origin) < result.input.length ? Number(origin) : undefined,
      }));
    }
  }

  private async outputOf(id: string): Promise<Output> {
    if (!this.outputs.has(id)) {
      this.outputs.set(id, new Map());
      this.outputs.set(id, await this.outputFor(id, await this.inputOf(id)));
    }
    return this.outputs.get(id) as Output;
  }

  private async inputOf(id: string): Promise<Sample[]> {
    const samples: Sample[] = [];
    const { deployment } = this;
    const ways = deployment.graph
      .inputs(id)
      .flatMap((link) => deployment.waysOf(link).map((way) => ({ ...link, ...way })));
    for (const { from, relationships, input } of ways) {
      const output = await this.outputOf(from);
      const carried = relationships.flatMap((name) => output.get(name) ?? []);
      samples.push(
        ...carried
          .sort((a, b) => (a.from ?? 0) - (b.from ?? 0))
          // A connection carries a record once, however many of its relationships got it.
          .filter((it, at, all) => it.from === undefined || it.from !== all[at - 1]?.from)
          .map(({ record, attributes }) => ({
            record,
            attributes: input === undefined ? attributes : { ...attributes, [INPUT_ATTRIBUTE]: input },
          }))
          .slice(0, SAMPLES),
      );
    }
    return deployment.definition(id)?.inputs ? samples : samples.slice(0, SAMPLES);
  }

  private async outputFor(id: string, samples: Sample[]): Promise<Output> {
    const { definition, config } = this.settingsOf(id);
    const output: Output = new Map();
    const describe = async (batch: StepBatch): Promise<void> => {
      const wouldSend = 'preview' in definition ? await definition.preview?.(batch, config) : undefined;
      if (id === this.request.processor) this.result.wouldSend = wouldSend;
    };
    if (definition.form === 'source' && this.deployment.writes(id)) {
      await this.apply(id, Batch.of([]), output, describe);
      return output;
    }
    if (definition.form === 'source') {
      const read = samples.length > 0 ? samples : await blame(id, () => this.read(id, definition, config));
      const isUnreadable = ({ attributes }: Sample): boolean => attributes?.['error.code'] !== undefined;
      await this.apply(id, batchOf(read.filter((it) => !isUnreadable(it))), output, (batch) =>
        definition.refine?.(batch, config),
      );
      if (read.some(isUnreadable))
        output.set('failure', [...(output.get('failure') ?? []), ...read.filter(isUnreadable)]);
      for (const records of output.values())
        for (const record of records) if (samples.length === 0) record.from = undefined;
      return output;
    }
    const input = batchOf(samples);
    if (input.size === 0) return output;
    if (this.deployment.writes(id) || definition.form === 'sink' || !('start' in definition)) {
      await this.apply(id, input, output, describe);
      return output;
    }
    const isOnRequest = 'previewsOnRequest' in definition && definition.previewsOnRequest;
    if (isOnRequest && !this.request.fetch) {
      await this.apply(id, input, new Map(), describe);
      return this.fetchedBefore(id);
    }
    const parts = this.byInput(id, input);
    const context = {
      ...this.contexts.of(id),
      state: new MemoryState(),
      run: 1,
      isReopened: false,
      inputs: [
        ...new Set([
          ...this.deployment.inputsOf(id),
          ...parts.flatMap((part) => part.attribute(0, INPUT_ATTRIBUTE) ?? []),
        ]),
      ],
      kept: new MemoryKept(),
      scratchFolder: temporaryFolder,
    };
    const step: OwnedStep = await blame(id, () => definition.start(config, context));
    try {
      for (const part of parts) await this.apply(id, part, output, (batch) => step.onBatch(batch, () => {}));
      await this.apply(id, Batch.of([]), output, (batch) => step.onRunEnd?.(batch, () => {}, { clean: true }));
    } finally {
      await step.close?.();
    }
    if (isOnRequest) this.result.sources[id] = output.get('success')?.slice(0, SAMPLES) ?? [];
    return output;
  }

  /** A batch for each named input. A sample that names none is of the first. */
  private byInput(id: string, batch: Batch): Batch[] {
    const declared = this.deployment.definition(id)?.inputs;
    if (!declared) return [batch];
    const [first = DEFAULT_INPUT] = declared === 'any' ? this.deployment.inputsOf(id) : declared;
    const names = batch.map((index) => batch.attribute(index, INPUT_ATTRIBUTE) ?? first);
    return Array.from(new Set(names), (name) =>
      batch.pick(names.flatMap((it, index) => (it === name ? index : []))).withAttributes({ [INPUT_ATTRIBUTE]: name }),
    );
  }

  /** What a step gave when it was last asked serves those after it. Its own preview shows its input as it is now. */
  private fetchedBefore(id: string): Output {
    const samples = id === this.request.processor ? undefined : own(this.request.sources ?? {}, id);
    if (samples) this.result.sources[id] = samples;
    else this.result.unfetched.push(id);
    return new Map(samples && [['success', samples]]);
  }

  private async apply(id: string, input: Batch, output: Output, work: (batch: StepBatch) => unknown): Promise<void> {
    const batch = new StepBatch(input, { base: 'sample', delivery: 'sample' });
    await blame(id, () => work(batch));
    const add = (relationship: string, records: Batch, isNew: boolean): void => {
      const samples = samplesOf(records, SHOWN_OUTPUTS).map((it, at) =>
        isNew ? it : { ...it, from: records.rows[at] },
      );
      output.set(relationship, [...(output.get(relationship) ?? []), ...samples]);
    };
    const edit = this.concealerOf(id).edit(batch.toEdit());
    for (const relationship of edit.routes.keys()) add(relationship, outputOf(input, edit, relationship), false);
    const made = batch.emitted.toArrival();
    for (const [relationship, rows] of made.routes)
      add(relationship, this.concealerOf(id).batch(made.batch).select(rows), true);
  }

  private async read(id: string, source: SourceDefinition<unknown>, config: unknown): Promise<Sample[]> {
    const { sources = {}, fetch } = this.request;
    const samples = Object.hasOwn(sources, id) ? [...(sources[id] as Sample[])] : [];
    if (!Object.hasOwn(sources, id)) {
      if (!fetch && source.effects !== 'none') {
        this.result.unfetched.push(id);
        return [];
      }
      const context = {
        ...this.contexts.of(id),
        state: new MemoryState(),
        run: 1,
        position: undefined,
        previousPosition: undefined,
        sampling: true,
        isOwnOutput: this.contexts.ownOutputs(),
      };
      for await (const chunk of source.read(config, context)) {
        const { records, unreadable } = await decodeChunk(source, chunk, config);
        for (const batch of [records, unreadable])
          if (batch) samples.push(...samplesOf(this.concealerOf(id).batch(batch), SAMPLES - samples.length));
        if (samples.length >= SAMPLES) break;
      }
    }
    // A source that reads nothing from outside is run anew each time, so that edits to it show at once.
    if (source.effects !== 'none') this.result.sources[id] = samples;
    return samples;
  }

  private concealerOf(id: string): Concealer {
    const { deployment } = this;
    return new Concealer(
      deployment.prepared.secrets,
      deployment.definition(id) as ProcessorDefinition,
      this.contexts.of(id),
    );
  }

  /** Loose ends on the canvas do not stop a preview; a mistake in the processor's or its services' settings does. */
  private settingsOf(id: string): { definition: ProcessorDefinition; config: unknown } {
    const { deployment } = this;
    const services = deployment.servicesOf(id);
    const problem = deployment.errors.find(({ path, inner: [section, name, part] = path }) =>
      section === 'services'
        ? services.includes(String(name))
        : section === 'processors' && name === id && (part === 'config' || part === 'type'),
    );
    const definition = deployment.definition(id);
    const parsed = definition?.config.safeParse(deployment.processor(id).config);
    if (definition && parsed?.success && !problem) return { definition, config: parsed.data };
    const message = (problem ?? deployment.problemOf(id))?.message ?? 'Its settings are not complete.';
    throw new StageFault({ processor: id, code: 'invalid_settings', message, passing: false });
  }
}

/** What each processor sends on in a preview, by relationship. */
export async function sampledOutputs(
  deployment: Deployment,
  request: PreviewRequest,
  contexts: Contexts,
): Promise<Map<string, Output>> {
  const trial = new Trial(deployment, request, contexts);
  await trial.run().catch((error) => {
    throw error instanceof StageFault
      ? new UserError('invalid', error.report.code, deployment.redact(error.message))
      : error;
  });
  return trial.outputs;
}

export async function preview(
  deployment: Deployment,
  request: PreviewRequest,
  host: Host,
  signal: AbortSignal,
): Promise<Preview> {
  if (!own(deployment.prepared.steps, request.processor)) deployment.known(request.processor);
  const contexts = previewContexts(deployment, host);
  signal.addEventListener('abort', () => contexts.abort());
  const trial = new Trial(deployment, request, contexts);
  try {
    await trial.run();
  } catch (error) {
    if (!(error instanceof StageFault)) throw error;
    const message = signal.aborted ? 'It took too long to answer.' : deployment.redact(error.message);
    trial.result.error = { processor: error.report.processor, message };
  } finally {
    await contexts.close();
  }
  const { wouldSend } = trial.result;
  return {
    ...trial.result,
    wouldSend: wouldSend && { target: deployment.redact(wouldSend.target), text: deployment.redact(wouldSend.text) },
  };
}
