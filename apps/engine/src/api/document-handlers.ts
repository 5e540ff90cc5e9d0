import { join } from 'node:path';
import {
  errorAt,
  exportedText,
  extractSecrets,
  type Flow,
  flowFileSchema,
  flowPorts,
  formatFlow,
  idSchema,
  isError,
  isRevision,
  isWithin,
  locateProblems,
  own,
  type Problem,
  parameterUses,
  readFlow,
  serviceUses,
  withStored,
} from '@millrace/flow';
import type { Caller, FlowDocument, FlowSummary, Inspection, ServiceSummary } from '@millrace/flow/api';
import { ImportRefusal, importerFor } from '@millrace/importers';
import { systemUser } from '../access/audit.ts';
import { consequencesOf } from '../flows/consequences.ts';
import type { FlowEntry, SavedFlow } from '../flows/flow-folder.ts';
import { prepareFlow } from '../flows/prepare.ts';
import { readable, type ServedFlows } from '../flows/served-flows.ts';
import { startSettings } from '../flows/start-settings.ts';
import { readSubFlows } from '../flows/sub-flows/files.ts';
import type { Templates } from '../flows/templates.ts';
import { getVersion, listVersions, subFlowsThen } from '../flows/versions.ts';
import { millracePackage } from '../package-folder.ts';
import { UserError } from '../user-error.ts';
import { openApiDocument } from './openapi.ts';
import type { Handlers } from './router.ts';

/** The owner's changes are put down to whoever runs the engine. */
function signed({ name, role }: Caller, message: string): { author: string; message: string } {
  return { author: role === 'owner' ? systemUser() : name, message };
}

/** The routes about flow files, their versions and their secrets. */
export function documentHandlers(flows: ServedFlows, templates: Templates) {
  const { folder, engine } = flows;
  const { registry, store, environment, confinement } = engine;

  async function documentOf(entry: FlowEntry): Promise<FlowDocument> {
    const saved = readable(entry);
    const { id, version, createdAt } = saved;
    const flow = await folder.secrets.described(saved);
    const inEnvironment = Object.entries(flow.parameters).flatMap(([name, { secret }]) =>
      secret && folder.secrets.variableFor(name) ? name : [],
    );
    const secretsSet = [...new Set([...Object.keys(await folder.secrets.values(saved)), ...inEnvironment])];
    return { id, version, createdAt, flow, secretsSet, variables: folder.secrets.variables };
  }

  async function applied(change: Promise<FlowEntry>): Promise<FlowDocument> {
    const entry = await change;
    await flows.apply(entry.file.id);
    return documentOf(entry);
  }

  /** A flow with ports gets its parameters from whatever uses it, so lacking one is no flaw of its own. */
  async function problemsOf(saved: SavedFlow, flow = saved.flow): Promise<Problem[]> {
    const { problems } = await flows.prepare(saved, flow);
    if (Object.values(flowPorts(flow)).flat().length === 0) return problems;
    return problems.map((it) => (it.code === 'parameter_without_value' ? { ...it, severity: 'warning' } : it));
  }

  async function summaryOf({ file, saved, damage }: FlowEntry): Promise<FlowSummary> {
    const problems = saved ? await problemsOf(saved) : [];
    return {
      id: file.id,
      name: saved?.flow.name ?? file.id,
      description: saved?.flow.description,
      editedAt: file.editedAt.toISOString(),
      problems: [...damage, ...problems].filter(isError).length,
    };
  }

  async function inspect(text: string): Promise<Inspection> {
    const { flow: asWritten, problems: ofFile } = readFlow(text);
    if (!asWritten) return { problems: ofFile, secretsNeeded: [] };
    const { flow } = extractSecrets(
      withStored(asWritten, () => undefined),
      registry.catalogue(),
    );
    const file = join(folder.path, '(imported)');
    const subFlows = await readSubFlows(file, flow, confinement);
    const { problems } = prepareFlow({ file, flow, registry, confinement, environment, subFlows });
    const unfilled = problems.filter(({ code }) => code === 'parameter_without_value');
    const needed = parameterUses(flow).filter(
      ({ name, path }) => own(flow.parameters, name)?.secret && unfilled.some((it) => isWithin(it.path, path)),
    );
    return {
      // What reading had to pass over would be lost by importing it.
      flow: ofFile.length === 0 ? flow : undefined,
      problems: locateProblems(text, [...ofFile, ...problems]),
      secretsNeeded: [...new Set(needed.map(({ name }) => name))],
    };
  }

  async function inspectAny(text: string, fileName = 'Imported flow'): Promise<Inspection> {
    try {
      const imported = importerFor(text)?.convert(text, registry.catalogue(), fileName.replace(/\.\w+$/, ''));
      return imported ? { ...(await inspect(formatFlow(imported.flow))), report: imported.report } : inspect(text);
    } catch (error) {
      if (!(error instanceof ImportRefusal)) throw error;
      return { problems: [errorAt([], error.code, error.message)], secretsNeeded: [] };
    }
  }

  function servicesOf({ id: flowId, flow }: SavedFlow): ServiceSummary[] {
    const uses = serviceUses(flow, registry.catalogue());
    return Object.entries(flow.services).map(([id, { name = id, type }]) => {
      const users = new Set(uses.filter(({ service }) => service === id).map(({ by }) => by));
      const usedBy = Array.from(users, (user) => ({ id: user.id, name: user.item.name ?? user.id }));
      return { flow: flowId, flowName: flow.name, id, name, type, usedBy };
    });
  }

  function checkSecret(name: string, value: string | undefined): void {
    const [issue] = idSchema.safeParse(name).error?.issues ?? [];
    if (issue) throw new UserError('invalid', 'invalid_name', `A secret is named like a parameter. ${issue.message}`);
    const variable = folder.secrets.variableFor(name);
    if (value === undefined || !variable) return;
    const message = `The variable ${variable} gives "${name}" its value, so one that is set here would not be used. Change or remove that variable, and restart the engine.`;
    throw new UserError('conflict', 'secret_overridden', message);
  }

  async function setSecret(caller: Caller, flow: string, name: string, value?: string): Promise<Record<string, never>> {
    checkSecret(name, value);
    await folder.setSecret(flow, name, value, signed(caller, 'Moved secrets out of the file'));
    await flows.apply(flow);
    return {};
  }

  return {
    catalogue: () => registry.catalogue(),
    openApi: () => openApiDocument(millracePackage().version),
    flowFileSchema: () => flowFileSchema(registry.catalogue()),
    templates: () => templates.list(),
    listFlows: async () => Promise.all((await folder.list()).map(summaryOf)),
    listServices: async () => (await folder.list()).flatMap(({ saved }) => (saved ? servicesOf(saved) : [])),
    inspectFlow: ({ body }) => inspectAny(body.text, body.fileName),
    getFlow: async ({ flow }) => documentOf(await folder.entry(flow)),

    async createFlow({ body, caller }) {
      if ('flow' in body) return applied(folder.create(body.flow, signed(caller, 'Created')));
      const flow = await templates.unpack(body.template, folder.path);
      return applied(
        folder.create({ ...flow, name: body.name ?? flow.name }, signed(caller, 'Created from a template')),
      );
    },

    saveFlow: ({ flow, body, caller }) =>
      applied(folder.save(flow, body.flow, body.baseVersion, signed(caller, body.message ?? ''))),

    async deleteFlow({ flow }) {
      await flows.delete(flow);
      return {};
    },

    async exportFlow({ flow }) {
      return { fileName: `${flow}.json`, content: [exportedText((await flows.saved(flow)).flow, flow)] };
    },

    savedProblems: async ({ flow }) => problemsOf(await flows.saved(flow)),
    validateFlow: async ({ flow, body }) => problemsOf(await flows.saved(flow), body.flow),
    startSettings: async ({ flow, body }) =>
      startSettings(await flows.prepare(await flows.saved(flow), body.flow), registry),
    consequences: async ({ flow, body }) => consequencesOf(flows, await flows.saved(flow), body.flow),
    listVersions: async ({ flow }) => listVersions(store, (await flows.saved(flow)).key),

    async getVersion({ flow, version }) {
      const saved = await flows.saved(flow);
      const { key, file } = saved;
      const found = /^\d{1,15}$/.test(version) ? await getVersion(store, key, Number(version)) : undefined;
      if (!found) throw new UserError('not_found', 'unknown_version', `"${flow}" has no version ${version}.`);
      const { text, secrets: revisions, ...about } = found;
      const then = await folder.secrets.ofVersion(
        saved,
        extractSecrets(readFlow(text).flow as Flow, registry.catalogue()),
        revisions,
      );
      return { ...about, flow: then, subFlows: await flows.describeSteps(file, then, subFlowsThen(file, found)) };
    },

    setSecret: ({ flow, name, body, caller }) => setSecret(caller, flow, name, body.value),
    async keepSecret({ flow, name, revision, body }) {
      checkSecret(name, body.value);
      if (!isRevision(revision))
        throw new UserError('invalid', 'invalid_revision', 'A revision is 32 random hexadecimal digits.');
      await engine.secrets.add((await flows.saved(flow)).key, name, body.value, revision);
      return {};
    },
    deleteSecret: ({ flow, name, caller }) => setSecret(caller, flow, name),
  } satisfies Partial<Handlers>;
}
