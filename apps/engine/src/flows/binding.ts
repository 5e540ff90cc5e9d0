import { isAbsolute, join, resolve } from 'node:path';
import { unescape as percentDecode } from 'node:querystring';
import {
  addressParameters,
  type Catalogue,
  environmentNames,
  escapeCredential,
  extractSecrets,
  type Flow,
  fillText,
  leavesOf,
  type ParameterValue,
  type Problem,
  parameterText,
  partsOf,
  secretParameters,
  uriPasswords,
  validateFlow,
} from '@millrace/flow';
import { describeProcessor, describeService, isUrl, type Registry } from '@millrace/sdk';

export interface Binding {
  bound: Flow;
  problems: Problem[];
  /** Longest first. */
  secrets: string[];
}

const descriptions = new WeakMap<object, object>();

function remembered<Definition extends object, Type extends object>(describe: (definition: Definition) => Type) {
  return (definition: Definition): Type => {
    if (!descriptions.has(definition)) descriptions.set(definition, describe(definition));
    return descriptions.get(definition) as Type;
  };
}

/** Describing a type takes time, so only an unknown one, which needs suggestions, calls for all of them. */
export function catalogueFor(flow: Flow, registry: Registry): Catalogue {
  const used = <Definition>(items: Record<string, { type: string }>, known: ReadonlyMap<string, Definition>) =>
    Array.from(new Set(Object.values(items).map(({ type }) => type)), (type) => known.get(type));
  const processors = used(flow.processors, registry.processors);
  const services = used(flow.services, registry.services);
  if (!processors.every((it) => it !== undefined) || !services.every((it) => it !== undefined)) {
    return registry.catalogue();
  }
  return {
    processors: processors.map(remembered(describeProcessor)),
    services: services.map(remembered(describeService)),
  };
}

/** Starts relative path settings at a folder. */
export function pathsFrom(folder: string): (path: string) => string {
  return (path) =>
    path === '' || path === '-' || isAbsolute(path) || isUrl(path) ? path : join(resolve(folder), path);
}

export function fromEnvironment(
  parameter: string,
  environment: Record<string, string | undefined>,
): string | undefined {
  return environmentNames(parameter)
    .map((variable) => environment[variable])
    .find((text) => text !== undefined);
}

/** Fills the values into one flow file and checks it. `hidden` is secret whatever this file says. */
export function bindOne(
  flow: Flow,
  registry: Registry,
  values: ReadonlyMap<string, ParameterValue>,
  subFlows: ReadonlyMap<string, Flow>,
  hidden: string[],
): Binding {
  const catalogue = catalogueFor(flow, registry);
  const secretNames = secretParameters(flow, catalogue);
  const secretTexts = Object.values(extractSecrets(flow, catalogue).values);
  const addresses = addressParameters(flow, catalogue);
  const passwords = secretTexts.flatMap((text) => uriPasswords(text));
  for (const [name, { value }] of values) {
    if (secretNames.has(name)) secretTexts.push(parameterText(value));
    passwords.push(...uriPasswords(parameterText(value), addresses.has(name)));
  }
  // In a URI a secret may stand escaped, and a server repeats it unescaped.
  const inUris = partsOf(flow, catalogue)
    .flatMap(leavesOf)
    .flatMap(({ value }) => (typeof value === 'string' ? uriPasswords(value) : []))
    .map((text) => fillText(text, (name) => parameterText(values.get(name)?.value ?? '')));
  passwords.push(...inUris, ...inUris.map(escapeCredential));
  const secrets = [
    ...new Set([...hidden, ...secretTexts, ...passwords, ...passwords.map((text) => percentDecode(text))]),
  ]
    .filter(Boolean)
    .sort((a, b) => b.length - a.length);
  const settingsSchema = (section: 'processors' | 'services', type: string) => registry[section].get(type)?.config;
  return { ...validateFlow(flow, { catalogue, settingsSchema, values, secrets, subFlows }), secrets };
}
