import { environmentNames, own } from '@millrace/flow';
import type { Engine } from '../engine.ts';
import type { CheckedFile } from '../flows/checked-file.ts';
import type { PreparedFlow } from '../flows/prepared-flow.ts';
import { recordVersion, subFlowTexts, versionText } from '../flows/versions.ts';
import type { FlowController } from '../runtime/control/flow-controller.ts';
import type { Invocation } from '../runtime/runs/run.ts';

export async function loadController(
  engine: Engine,
  { file, flow, subFlows, prepared }: Required<CheckedFile>,
  invocation: Invocation | undefined,
): Promise<FlowController> {
  const about = { author: 'command line', message: 'Run from the file' };
  const { store, registry } = engine;
  await engine.findFlow(file);
  const included = subFlowTexts(prepared.file, subFlows, registry);
  const version = await recordVersion(store, engine.flowKey(file), versionText(flow, registry), about, included);
  const controller = engine.controller(file);
  await controller.load(prepared, version, invocation);
  return controller;
}

/** The part of an invocation that may be stored. */
export function withoutSecrets({ given, workingDirectory, queries }: Invocation, prepared: PreparedFlow): Invocation {
  const open = Object.entries(given).filter(([name, value]) => own(prepared.parameters, name) === value);
  const environment = Object.entries(prepared.parameters).flatMap(([name, value]) =>
    environmentNames(name).flatMap((variable) => (process.env[variable] === value ? [[variable, value]] : [])),
  );
  return { given: Object.fromEntries(open), environment: Object.fromEntries(environment), workingDirectory, queries };
}
