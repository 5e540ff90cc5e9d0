import { builtIn } from '@millrace/processors';
import type { Engine } from '../engine.ts';
import { type CheckedFile, checkFlow } from '../flows/checked-file.ts';
import type { Invocation } from '../runtime/runs/run.ts';
import { type CommonOptions, hasStorage, withEngine } from './open-engine.ts';

/** For a command. It creates no data folder, but takes secrets from one that exists. */
export function checkFlowFile(
  file: string,
  invocation: Invocation,
  options: CommonOptions,
  engine?: Engine,
): Promise<CheckedFile> {
  const secretsOf = (path: string): Promise<Record<string, string>> => {
    const read = (open: Engine): Promise<Record<string, string>> => open.storedSecrets(path);
    return engine ? read(engine) : withEngine(options, read);
  };
  return checkFlow({
    ...invocation,
    file,
    registry: options.registry ?? builtIn,
    environment: { ...invocation.environment, ...process.env },
    secretsOf: hasStorage(options) ? secretsOf : undefined,
  });
}

/** An earlier run's parameters and queries, under those that are given now. */
export function invokedAgain(earlier: Invocation | undefined, param: Record<string, string>): Invocation {
  const { given, environment = {}, workingDirectory = process.cwd(), queries } = earlier ?? {};
  return { given: { ...given, ...param }, environment, workingDirectory, queries };
}
