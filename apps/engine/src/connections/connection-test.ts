import { isWithin, own } from '@millrace/flow';
import type { ConnectedPart, ServiceCheck, TableListing } from '@millrace/flow/api';
import type { JsonObject } from '@millrace/records';
import { type ConnectionDefinition, type Context, connectionSettingsOf, Fault } from '@millrace/sdk';
import type { Engine } from '../engine.ts';
import type { PreparedFlow } from '../flows/prepared-flow.ts';
import { Deployment } from '../runtime/plan/deployment.ts';
import { UserError } from '../user-error.ts';
import { asking } from './asking.ts';

const UNFINISHED = 'settings_incomplete';

/** Problems in other settings than those of the connection do not stand in the way. */
async function withConnection<Answer>(
  engine: Engine,
  prepared: PreparedFlow,
  { section, id }: ConnectedPart,
  ask: (connection: ConnectionDefinition, settings: unknown, context: Context) => Promise<Answer>,
): Promise<Answer> {
  const noun = section.slice(0, -1);
  const part = own<{ type: string; config: JsonObject }>(prepared.bound[section], id);
  if (!part) throw new UserError('not_found', `unknown_${noun}`, `The flow has no ${noun} "${id}".`);
  const deployment = new Deployment(prepared, 0, engine.registry);
  const problems = deployment.errors.filter(({ path }) => isWithin(path, [section, id]));
  const connection = engine.registry[section].get(part.type)?.connection;
  if (!connection) throw new Fault(UNFINISHED, problems[0]?.message ?? `${part.type} has no connection to test.`);

  const names = connectionSettingsOf(connection);
  const relevant = problems.filter(({ path }) => names.includes(String(path[3])));
  const parsed = connection.config.safeParse(part.config);
  const unfilled = relevant.find(({ code }) => ['undeclared_parameter', 'parameter_without_value'].includes(code));
  if (unfilled || !parsed.success) {
    throw new Fault(UNFINISHED, (unfilled ?? relevant[0] ?? problems[0])?.message ?? 'They are not complete.');
  }
  return asking(engine, deployment, id, (context) => ask(connection, parsed.data, context));
}

export async function testConnection(
  engine: Engine,
  prepared: PreparedFlow,
  part: ConnectedPart,
): Promise<ServiceCheck> {
  try {
    return await withConnection(engine, prepared, part, async (connection, settings, context) => {
      const stages = await connection.check(settings, context);
      return {
        ok: stages.every(({ ok }) => ok),
        stages: stages.map((stage) => ({ ...stage, message: context.conceal(stage.message) })),
      };
    });
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    const { code, message, remedy } = error;
    return { ok: false, stages: [{ name: code === UNFINISHED ? 'Settings' : 'Connect', ok: false, message, remedy }] };
  }
}

export function listTables(
  engine: Engine,
  prepared: PreparedFlow,
  part: ConnectedPart,
  columnsOf: string[] = [],
): Promise<TableListing[]> {
  return withConnection(
    engine,
    prepared,
    part,
    async (connection, settings, context) => (await connection.tables?.(settings, context, columnsOf)) ?? [],
  );
}
