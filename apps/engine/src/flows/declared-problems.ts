import { errorAt, type Flow, type Problem } from '@millrace/flow';
import { Fault, type Registry } from '@millrace/sdk';
import { onlyNewBefore, validProcessors } from './valid-processors.ts';

/** What the definitions of enabled processors say against settings that `known` finds no fault with. */
export function declaredProblems(
  flow: Flow,
  resolvePath: (path: string) => string,
  registry: Registry,
  known: Problem[],
): Problem[] {
  const context = { resolvePath };
  const processors = validProcessors(flow, registry, known);
  const endless = processors.find(
    ({ definition, config }) => definition.form === 'source' && definition.endless?.(config),
  );
  const onlyNew = onlyNewBefore(flow, processors);
  const owners = new Map<string, string>();
  const problemsOf = ({ id, place, label, definition, config }: (typeof processors)[number]): Problem[] => {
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
    if (waiting) {
      const message = `${label} waits for the run's end, but ${endless.label} never ends. ${waiting.advice}`;
      return [...problems, errorAt([...place, waiting.setting], 'run_never_ends', message)];
    }
    const source = onlyNew.get(id);
    const replacing = source && definition.replacesOutput?.(config, context);
    if (!replacing) return problems;
    if (replacing.isRefused) {
      const message = `${source.label} emits only what is new since its last run, so ${label} would delete all the rest. ${replacing.advice}`;
      return [...problems, errorAt([...place, replacing.setting], 'mirror_needs_all', message)];
    }
    const loss = `${source.label} emits only what is new since its last run, so each run of ${label} erases the earlier records.`;
    const problem = errorAt([...place, replacing.setting], 'earlier_output_replaced', `${loss} ${replacing.advice}`);
    return [...problems, { ...problem, severity: 'warning' }];
  };
  return processors.flatMap((processor) => {
    try {
      return problemsOf(processor);
    } catch (error) {
      // It asked for a path that the flow may not touch.
      if (!(error instanceof Fault)) throw error;
      return errorAt(processor.place, error.code, `${processor.label}: ${error.message}`);
    }
  });
}
