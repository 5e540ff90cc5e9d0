import { type FlowProcessor, INPUT, idSchema, OUTPUT, own, renamePort, SUB_FLOW, subFlowFile } from '@millrace/flow';
import type { JsonObject } from '@millrace/records';
import { Workflow } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { useApi } from '../../api/queries.ts';
import { TextBox } from '../../components/forms/text-box.tsx';
import { typeOf } from '../../stores/catalogue.ts';
import { edit } from '../../stores/draft/draft.ts';
import { useNesting } from '../../stores/sub-flows/nesting.ts';
import { openSubFlow } from '../../stores/sub-flows/opening.ts';
import { select, useWorkspace } from '../../stores/workspace.ts';
import { Button, Field } from '../../ui/index.ts';

/** A processor's settings. A step's offer the served flows to choose from. */
export function useSettingsSchema(processor: FlowProcessor): JsonObject | undefined {
  const schema = typeOf(processor)?.config;
  const flowId = useWorkspace((state) => state.flowId);
  const isStep = processor.type === SUB_FLOW;
  const { data: flows = [] } = useApi('listFlows', {}, { enabled: isStep });
  if (!isStep || !schema) return schema;
  const labels = Object.fromEntries(
    flows.filter(({ id }) => id !== flowId).map(({ id, name }) => [`${id}.json`, name]),
  );
  const choices = [...new Set([...Object.keys(labels), subFlowFile(processor) ?? []].flat())];
  const flow = { type: 'string', title: 'Flow', description: 'The flow that this step runs.', enum: choices, labels };
  return { ...schema, properties: { ...(schema.properties as JsonObject), flow } };
}

function PortName({ id }: { id: string }): ReactNode {
  const [error, setError] = useState<string>();
  const rename = (text: string, typing: boolean): void => {
    const name = text.trim();
    if (typing || name === id) return;
    const isTaken =
      Object.hasOwn(useWorkspace.getState().draft.processors, name) || ['failure', '__proto__'].includes(name);
    const refusal = isTaken ? `“${name}” is taken.` : idSchema.safeParse(name).error?.issues[0]?.message;
    setError(refusal);
    if (refusal) return;
    edit('Rename port', (flow) => renamePort(flow, id, name, useWorkspace.getState().saved.flow));
    select({ processors: [name] });
  };
  return (
    <Field
      label="Port name"
      help="The flows here that use this one follow a new name. Tests and programs must be changed by hand."
      error={error}
    >
      {(control) => <TextBox {...control} value={id} onChange={rename} />}
    </Field>
  );
}

/** What a step or a port has in the inspector, besides its settings. */
export function SubFlowControls({ id, processor: { type } }: { id: string; processor: FlowProcessor }): ReactNode {
  const canOpen = useNesting(({ subFlows }) => own(subFlows, id)?.id !== undefined);
  if (type === INPUT || type === OUTPUT) return <PortName id={id} />;
  return (
    canOpen && (
      <Button icon={Workflow} onClick={() => openSubFlow(id)}>
        Open sub-flow
      </Button>
    )
  );
}
