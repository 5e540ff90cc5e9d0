import {
  type Catalogue,
  emptyFlow,
  environmentNames,
  extractSecrets,
  type Finding,
  type Flow,
  type FlowParameter,
  type FlowProcessor,
  type FlowService,
  formatFlow,
  type Origin,
  own,
  parameterUses,
  placeholderType,
  readFlow,
  referenceTo,
  withPositions,
} from '@millrace/flow';
import type { JsonObject } from '@millrace/records';
import { type Imported, ImportRefusal } from './importer.ts';

/** Hands out ids that are readable, valid and distinct. */
export class Ids {
  private readonly taken = new Set<string>();
  private readonly counts = new Map<string, number>();

  /** `wanted` must be a valid id, but for its length. */
  take(wanted: string): string {
    const stem = wanted.slice(0, 72);
    let [id, count] = [stem, this.counts.get(stem) ?? 1];
    while (this.taken.has(id)) id = `${stem}-${++count}`;
    this.counts.set(stem, count);
    this.taken.add(id);
    return id;
  }

  /** "Fetch OrderLines" gives `fetch-order-lines`. */
  from(name: string): string {
    const words = name
      .normalize()
      .replace(/(?<=\p{Ll})(?=\p{Lu})/gu, ' ')
      .toLowerCase();
    return this.take((words.match(/[\p{L}\p{N}]+/gu) ?? ['unnamed']).join('-').replace(/[^\0-\uffff]/gu, 'x'));
  }
}

/** Text as a setting that mentions no parameter. */
export function withoutParameters(text: string): string {
  return text.replace(/(?<!#)(#+)(?=\{[^{}]{1,100}\})/g, '$1$1');
}

/** The flow that an importer builds, and its report. Connections and layout go straight into `flow`. */
export class ImportDraft {
  readonly flow: Flow;
  private readonly findings: Finding[] = [];
  private readonly ids = { processors: new Ids(), services: new Ids(), parameters: new Ids() };

  constructor(
    private readonly origin: Origin,
    /** The kind of file, for the report. */
    private readonly source: string,
    name: string,
  ) {
    this.flow = emptyFlow(name);
  }

  report(kind: Finding['kind'], subject: string, message: string): void {
    this.findings.push({ kind, subject, message });
  }

  /** Answers with its id. */
  addProcessor(processor: FlowProcessor): string {
    const id = this.ids.processors.from(processor.name ?? processor.type);
    this.flow.processors[id] = processor;
    return id;
  }

  /** Answers with its id. */
  addService(service: FlowService): string {
    const id = this.ids.services.from(service.name ?? service.type);
    this.flow.services[id] = service;
    return id;
  }

  /** Answers with its `#{reference}`. The name is changed if it is taken, or is no valid id. */
  addParameter(name: string, parameter: FlowParameter): string {
    const id = this.ids.parameters.take(name.replace(/^[^a-z\d]+|[^\w .-]+/gi, '_').replace(/^_+/, '') || 'parameter');
    this.flow.parameters[id] = parameter;
    return referenceTo(id);
  }

  /** A processor or service to add in place of one that cannot be converted. It keeps the flow from running. */
  placeholder(type: string, name: string, settings: JsonObject, why: string): FlowService {
    this.report('manual', name, why);
    return { type: placeholderType(this.origin, type), name, config: settings };
  }

  /** Turns passwords into secret parameters, and lays out the processors that have no position. */
  finish(catalogue: Catalogue): Imported {
    // What is imported must open again, so it meets the reader's limits here.
    const { flow: read, problems } = readFlow(formatFlow(this.flow));
    const [problem] = problems;
    if (problem || !read) throw new ImportRefusal('not_convertible', `It does not fit in a flow. ${problem?.message}`);
    const { flow } = extractSecrets(read, catalogue);
    for (const name of new Set(parameterUses(flow).map((use) => use.name))) {
      const { secret, default: initial } = own(flow.parameters, name) ?? {};
      if (initial !== undefined) continue;
      const ways = `in the editor, in ${environmentNames(name)[0]} or with -p`;
      this.report(
        'manual',
        name,
        `${secret ? 'This secret is not kept in the flow' : 'This parameter has no value'}. Set it ${ways}.`,
      );
    }
    return { flow: withPositions(flow), report: { source: this.source, findings: this.findings } };
  }
}
