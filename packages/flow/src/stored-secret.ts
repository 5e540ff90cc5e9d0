import { patched } from './edits/entries.ts';
import type { Flow, FlowParameter } from './schema.ts';
import { addressOf } from './uri.ts';

/** One of the values that a secret has had. A draft or a version names it, and the engine keeps it. */
export interface SecretRevision {
  /** The id of the flow that it was given to, and when that was created. */
  flow: string;
  createdAt: string;
  name: string;
  revision: string;
}

export function isRevision(text: string): boolean {
  return /^[\da-f]{32}$/.test(text);
}

/** What a parameter says of the value that it stands for. */
export function storedAs({ flow, createdAt, name, revision }: SecretRevision, value: string): FlowParameter['stored'] {
  const address = addressOf(value);
  return { id: [flow, createdAt, name, revision].join('/'), ...(address !== undefined && { address }) };
}

export function revisionOf({ stored }: FlowParameter): SecretRevision | undefined {
  const [flow, createdAt, name, revision = ''] = stored?.id.split('/') ?? [];
  return flow && createdAt && name && isRevision(revision) ? { flow, createdAt, name, revision } : undefined;
}

/** A copy in which each parameter names the stored value that `storedFor` gives, or none. */
export function withStored(
  flow: Flow,
  storedFor: (name: string, parameter: FlowParameter) => FlowParameter['stored'],
): Flow {
  const parameters = Object.entries(flow.parameters).map(([name, parameter]) => [
    name,
    patched(parameter, { stored: parameter.secret ? storedFor(name, parameter) : undefined }),
  ]);
  return { ...flow, parameters: Object.fromEntries(parameters) };
}

/** A flow as its file has it: without what only drafts, API answers and exports say. */
export function asInFile(flow: Flow): Flow {
  const processors = Object.entries(flow.processors).map(([id, it]) => [id, patched(it, { renamedFrom: undefined })]);
  return patched(
    withStored(flow, () => undefined),
    { fileName: undefined, processors: Object.fromEntries(processors) },
  );
}
