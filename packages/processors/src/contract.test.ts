import { describe, expect, onTestFinished, test } from 'vitest';
import { mockElastic } from '../../../test-support/mock-elastic.ts';
import { scratchFolder } from '../../../test-support/scratch-folder.ts';
import { connectTo } from '../../../test-support/sql-rig.ts';
import { useTestDatabase } from '../../../test-support/test-database.ts';
import { builtIn } from './built-in.ts';
import { subFlowProcessors } from './sub-flow/index.ts';
import { runProcessor } from './testing/index.ts';

const mongo = useTestDatabase();
const { processors, services } = builtIn.catalogue();

/** Every setting by its path, also those inside a group. */
function settingsOf(schema, prefix = '') {
  return Object.entries<{ title?: string; description?: string }>(schema.properties ?? {}).flatMap(
    ([name, setting]) => [{ name: prefix + name, ...setting }, ...settingsOf(setting, `${prefix}${name}.`)],
  );
}

test.each([...processors, ...services])('$type describes itself and each setting', (type) => {
  expect(type.summary).toMatch(/^[A-Z].*\.$/);
  expect(type.description.length).toBeGreaterThan(type.summary.length);
  expect(type.config.additionalProperties).toBe(false);
  const settings = settingsOf(type.config);
  expect(settings.filter(({ title, description }) => !title || !description).map(({ name }) => name)).toEqual([]);
  const mentioned = [...type.keySettings, ...settings.flatMap(({ showWhen }) => Object.keys(showWhen ?? {}))];
  expect(settings.map(({ name }) => name.split('.').at(-1))).toEqual(expect.arrayContaining(mentioned));
});

describe.each([...builtIn.processors.values()])('$type', (definition) => {
  test('has keywords and examples', () => {
    expect(definition.keywords).not.toEqual([]);
    // Ports and sub-flows have nothing to show outside a flow.
    if (!subFlowProcessors.includes(definition)) expect(definition.examples).not.toEqual([]);
  });

  // runProcessor itself fails if a record is used up without a child, or leaves by an undeclared relationship.
  test.each(definition.examples.filter(({ meanwhile }) => !meanwhile))(
    '$title',
    async ({ config, input, inputs, attributes, output, services, files, collections, indexes, sql }) => {
      const folder = await scratchFolder(files);
      for (const [name, documents] of Object.entries(collections ?? {})) {
        await mongo.db.collection(name).insertMany(structuredClone(documents));
      }
      if (sql) await (await connectTo(String(config.uri).replace(':', `:${folder}/`))).run(...sql);
      const elastic = indexes && (await mockElastic(indexes));
      onTestFinished(() => elastic?.close());
      const settings = elastic ? { ...config, url: elastic.origin } : config;
      const run = await runProcessor(definition, {
        config: settings,
        input,
        inputs,
        attributes,
        services,
        folder,
        mongoUri: mongo.uri,
      });
      expect(run.output).toEqual(output);
    },
  );
});
