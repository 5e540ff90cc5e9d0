import { resolve } from 'node:path';
import { errorAt, type Flow, isError, isFed, isWithin, type Problem } from '@millrace/flow';
import { inForm, type Registry } from '@millrace/processors';

/** What the definitions of enabled processors say against settings that `known` finds no fault with. */
export function declaredProblems(flow: Flow, folder: string, registry: Registry, known: Problem[]): Problem[] {
  const context = { resolvePath: (relative: string) => resolve(folder, relative) };
  const faults = known.filter(isError);
  const processors = Object.entries(flow.processors).flatMap(([id, { type, name, config, disabled }]) => {
    const place = ['processors', id, 'config'];
    const definition = registry.processors.get(type);
    if (!definition || disabled || faults.some(({ path }) => isWithin(path, place))) return [];
    const parsed = definition.config.safeParse(config);
    return parsed.success
      ? { place, label: `"${name || id}"`, definition: inForm(definition, isFed(flow, id)), config: parsed.data }
      : [];
  });
  const endless = processors.find(
    ({ definition, config }) => definition.form === 'source' && definition.endless?.(config),
  );
  const owners = new Map<string, string>();
  return processors.flatMap(({ place, label, definition, config }) => {
    const problems = (definition.problems?.(config, context) ?? []).map(
      ({ setting, code, message, severity }): Problem => ({
        ...errorAt([...place, setting], code, `${label}: ${message}`),
        ...(severity && { severity }),
      }),
    );
    const owned = definition.ownsFile?.(config, context);
    if (owned && owners.has(owned.file)) {
      const clash = `${label} and ${owners.get(owned.file)} both write ${owned.file}, and would spoil each other's records.`;
      const advice = 'Connect both inputs to one of them, or choose another path.';
      problems.push(errorAt([...place, owned.setting], 'file_written_twice', `${clash} ${advice}`));
    } else if (owned) owners.set(owned.file, label);
    const waiting = endless && definition.waitsForRunEnd?.(config, context);
    if (!waiting) return problems;
    const message = `${label} waits for the run's end, but ${endless.label} never ends. ${waiting.advice}`;
    return [...problems, errorAt([...place, waiting.setting], 'run_never_ends', message)];
  });
}
