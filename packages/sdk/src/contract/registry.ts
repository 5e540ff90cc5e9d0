import type { Catalogue, ProcessorType, ServiceType } from '@millrace/flow';
import type { JsonObject } from '@millrace/records';
import { z } from 'zod';
import type { ConnectionDefinition } from './connection.ts';
import type { ProcessorDefinition, ServiceDefinition } from './definition.ts';

const schemaOf = (config: z.ZodType): JsonObject =>
  z.toJSONSchema(config, { io: 'input', unrepresentable: 'any' }) as JsonObject;

export function connectionSettingsOf({ config }: ConnectionDefinition): string[] {
  return Object.keys(schemaOf(config).properties ?? {});
}

function describe(definition: ProcessorDefinition | ServiceDefinition) {
  const { type, summary, description, icon, keySettings, config, connection } = definition;
  return {
    type,
    summary,
    description,
    icon,
    keySettings,
    config: schemaOf(config),
    connection: connection && {
      settings: connectionSettingsOf(connection),
      when: connection.when,
      hasTables: connection.tables !== undefined,
    },
  };
}

export function describeProcessor(definition: ProcessorDefinition): ProcessorType {
  const { category, form, effects, keywords, relationshipsFrom, examples } = definition;
  const { failure = 'Records that could not be handled, unchanged, with the reason.', ...others } =
    definition.relationships;
  return {
    ...describe(definition),
    category,
    form,
    effects,
    writesWhen: definition.writesWhen,
    canBeSource: 'asSource' in definition || undefined,
    inputs: definition.inputs,
    subscription: definition.form === 'source' ? definition.subscription?.kind : undefined,
    keywords,
    relationships: Object.entries({ ...others, failure }).map(([name, about]) =>
      typeof about === 'string' ? { name, description: about } : { name, ...about },
    ),
    relationshipsFrom,
    examples: examples.map(({ title, config, input, inputs, output }) => ({ title, config, input, inputs, output })),
  };
}

export function describeService(definition: ServiceDefinition): ServiceType {
  return { ...describe(definition), provides: definition.provides };
}

/** The types of processors and services that an engine knows. */
export class Registry {
  readonly processors: ReadonlyMap<string, ProcessorDefinition>;
  readonly services: ReadonlyMap<string, ServiceDefinition>;
  private described: Catalogue | undefined;

  /** `plugins` names the files and packages that another thread must load to know the same types. */
  constructor(
    processors: ProcessorDefinition[],
    services: ServiceDefinition[],
    readonly plugins: readonly string[] = [],
  ) {
    this.processors = new Map(processors.map((definition) => [definition.type, definition]));
    this.services = new Map(services.map((definition) => [definition.type, definition]));
  }

  catalogue(): Catalogue {
    this.described ??= {
      processors: Array.from(this.processors.values(), describeProcessor),
      services: Array.from(this.services.values(), describeService),
    };
    return this.described;
  }
}
