import { existsSync, realpathSync } from 'node:fs';
import { cp, mkdir, rename, rm } from 'node:fs/promises';
import { dirname, isAbsolute, join, normalize } from 'node:path';
import { type Catalogue, extractSecrets, type Flow, leavesOf, partsOf } from '@millrace/flow';
import type { Template } from '@millrace/flow/api';
import type { Registry } from '@millrace/sdk';
import { SAMPLE_FOLDER } from '@millrace/sdk/kit/http/sample-origin';
import type { Print } from '../log.ts';
import { UserError } from '../user-error.ts';
import { usesDefaultMongo, usesSampleSite } from './fallbacks.ts';
import { jsonFiles, mentionsFlowKey, readFlowFile } from './flow-files.ts';
import { prepareFlow } from './prepare.ts';

const MONGO_SEED = 'mongo-seed';
/** Beside the examples' folder, and ignored by git. */
const WORKING_FOLDER = 'my-flows';
/** Named here, since people may keep flows of their own in the examples' folder. */
const EXAMPLES = [
  'daily-sales',
  'enrich-orders',
  'export-new-rows',
  'mirror-site',
  'orders-from-api',
  'publish-levels',
  'replicate-stream',
  'sort-parcels',
  'sync-sales',
  'units-by-case',
  'units-complement',
  'units-fetch',
  'units-gather',
  'units-query',
];

function isOffline(flow: Flow, catalogue: Catalogue): boolean {
  return partsOf(flow, catalogue).every(
    ({ schema }) => !schema?.keys.some((key) => schema.at(key).hint('widget') === 'uri'),
  );
}

/** The example flows that ship with the package. */
export class Templates {
  constructor(
    private readonly folder: string,
    private readonly registry: Registry,
    private readonly ids = EXAMPLES,
  ) {}

  async list(): Promise<Template[]> {
    const templates: Template[] = [];
    for (const file of existsSync(this.folder) ? await jsonFiles(this.folder) : []) {
      const { flow, problems = [] } = this.ids.includes(file.id) ? await readFlowFile(file) : {};
      if (!flow || problems.length > 0) continue;
      // The examples' folder may be the served one, where people write their own passwords.
      const catalogue = this.registry.catalogue();
      templates.push({ id: file.id, flow: extractSecrets(flow, catalogue).flow, offline: isOffline(flow, catalogue) });
    }
    return templates;
  }

  /** Copies the sample data that a template reads into a folder, around the files that are there. */
  async unpack(id: string, target: string): Promise<Flow> {
    const template = (await this.list()).find((other) => other.id === id);
    if (!template) throw new UserError('not_found', 'unknown_template', `There is no template "${id}".`);
    for (const path of this.samplesOf(template.flow)) {
      const [from, to] = [join(this.folder, path), join(target, path)];
      if (from !== to && existsSync(from)) await cp(from, to, { recursive: true, force: false });
    }
    // A relative $schema would point at nothing from the new place.
    return { ...template.flow, $schema: undefined };
  }

  /** The folder to serve in place of a default one. In a checkout that is the templates' own, which get a copy to work on. */
  async workingFolder(wanted: string, print: Print): Promise<string> {
    if (!existsSync(this.folder) || realpathSync(wanted) !== realpathSync(this.folder)) return wanted;
    const target = join(dirname(wanted), WORKING_FOLDER);
    if (!existsSync(target)) await this.copyAll(target);
    const others: string[] = [];
    for (const file of await jsonFiles(this.folder)) {
      if (!this.ids.includes(file.id) && !file.id.endsWith('.test') && (await mentionsFlowKey(file)))
        others.push(file.id);
    }
    if (others.length > 0) {
      const advice = 'To serve them, with their queues and secrets, name that folder: npm start -- flows';
      print(`${wanted} has flows besides the examples: ${others.join(', ')}. ${advice}`, { level: 'warn' });
    }
    return target;
  }

  private async copyAll(target: string): Promise<void> {
    // Half a copy would later pass for one whose other flows were deleted.
    const partial = `${target}.partial`;
    await rm(partial, { recursive: true, force: true });
    await mkdir(partial);
    for (const { id } of await this.list()) {
      await this.unpack(id, partial);
      await cp(join(this.folder, `${id}.json`), join(partial, `${id}.json`));
    }
    await rename(partial, target);
  }

  private samplesOf(flow: Flow): string[] {
    const { registry } = this;
    const catalogue = registry.catalogue();
    const { bound } = prepareFlow({ file: this.folder, flow, registry });
    const paths = partsOf(bound, catalogue)
      .filter(({ item }) => registry.processors.get(item.type)?.effects !== 'writes')
      .flatMap(leavesOf)
      .filter(({ schema }) => schema.hint('widget') === 'filePath')
      .map(({ value }) => normalize(String(value)))
      .filter((path) => !isAbsolute(path) && !path.startsWith('.'));
    if (usesDefaultMongo(flow, catalogue)) paths.push(MONGO_SEED);
    if (usesSampleSite(flow)) paths.push(SAMPLE_FOLDER);
    return paths;
  }
}
