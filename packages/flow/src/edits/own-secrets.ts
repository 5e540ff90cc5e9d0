import type { Catalogue } from '../catalogue.ts';
import { own } from '../objects.ts';
import { fillText, type ParameterUse, parameterUses, referenceTo } from '../parameters.ts';
import type { Flow, FlowParameter } from '../schema.ts';
import { freeParameterName, secretStem } from '../secrets.ts';
import { filtered } from './entries.ts';
import { renameParameters, renameReferences } from './rename.ts';

const stemOf = ({ path: [, id, , ...setting] }: ParameterUse): string => secretStem(String(id), setting);

const isNamedAfter = (name: string, use: ParameterUse): boolean => `${name}_`.startsWith(`${stemOf(use)}_`);

/**
 * The secrets that were made for one setting, and are named after it. They are part of that setting: copied, merged and
 * removed with it. Any other parameter is the flow's, and is shared on purpose.
 */
export function ownSecrets(flow: Flow): Map<string, ParameterUse> {
  const uses = new Map<string, ParameterUse | undefined>();
  for (const use of parameterUses(flow)) uses.set(use.name, uses.has(use.name) ? undefined : use);
  const owned = [...uses.values()].flatMap((use) =>
    use && own(flow.parameters, use.name)?.secret && isNamedAfter(use.name, use) ? use : [],
  );
  return new Map(owned.map((use) => [use.name, use]));
}

/** `after` without the secrets of the settings that it no longer has. */
export function dropOrphanedSecrets(before: Flow, after: Flow): Flow {
  if (!Object.values(before.parameters).some(({ secret }) => secret)) return after;
  const orphans = ownSecrets(before);
  for (const { name } of parameterUses(after)) orphans.delete(name);
  return orphans.size === 0 ? after : { ...after, parameters: filtered(after.parameters, (it) => !orphans.has(it)) };
}

/** No parameter's name has a bar. */
const MARK = '|';

/** A setting's text from within `withSecretsInline`, with `mask` in the place of its own secrets. */
export function withoutSecretMarks(text: string, mask: string): string {
  return fillText(text, (name) => (name.includes(MARK) ? mask : referenceTo(name)));
}

/**
 * Has `combine` see each setting's own secret as part of its text: the reference differs wherever the value does, and
 * no parameter is declared for it. Each setting of the result gets a parameter again; the first flow's keep their names.
 */
export function withSecretsInline<Flows extends Flow[]>(
  flows: [...Flows],
  catalogue: Catalogue,
  combine: (...flows: Flows) => Flow,
  isTaken: (name: string) => boolean = () => false,
): Flow {
  const owned = flows.map(ownSecrets);
  const isInline = (name: string): boolean =>
    flows.every((flow, index) => !own(flow.parameters, name) || owned[index]?.has(name));
  const marks = new Map<string, string>();
  const secrets = new Map<string, { name: string; ending: string; parameter: FlowParameter }>();
  const inlined = flows.map((flow, index) => {
    const marked = renameParameters(flow, catalogue, (name) => {
      const parameter = own(flow.parameters, name);
      const use = owned[index]?.get(name);
      if (!parameter || !use || !isInline(name)) return name;
      const key = JSON.stringify([name, parameter.stored?.id, parameter.description]);
      const mark = marks.get(key) ?? `${name}${MARK}${marks.size}`;
      marks.set(key, mark);
      if (!secrets.has(mark)) secrets.set(mark, { name, ending: name.slice(stemOf(use).length), parameter });
      return mark;
    });
    return { ...marked, parameters: filtered(marked.parameters, (name) => !secrets.has(name)) };
  });
  const combined = combine(...(inlined as Flows));
  if (secrets.size === 0) return combined;

  const parameters = new Map(Object.entries(combined.parameters));
  const names = new Map<string, string>();
  const keyOf = (mark: string, [section, id]: ParameterUse['path']): string => JSON.stringify([section, id, mark]);
  const inFirst = new Set(parameterUses(inlined[0] as Flow).map(({ name, path }) => keyOf(name, path)));
  const isOld = ({ name, path }: ParameterUse): number => Number(inFirst.has(keyOf(name, path)));
  for (const use of parameterUses(combined).sort((a, b) => isOld(b) - isOld(a))) {
    const { name: was, ending = '', parameter } = secrets.get(use.name) ?? {};
    if (was === undefined || !parameter) continue;
    // With no stored value, only its name can give it one, through a variable.
    const keepsName = !parameter.stored || isNamedAfter(was, use);
    const isShared = !parameter.stored && parameters.get(was) === parameter;
    const wanted = keepsName ? was : (stemOf(use) + ending).slice(0, 80);
    const name = isShared ? was : freeParameterName(wanted, (it) => parameters.has(it) || (!isOld(use) && isTaken(it)));
    parameters.set(name, parameter);
    names.set(keyOf(use.name, use.path), name);
  }
  const named = renameReferences(combined, catalogue, (name, part) => names.get(keyOf(name, part)) ?? name);
  return { ...named, parameters: Object.fromEntries(parameters) };
}
