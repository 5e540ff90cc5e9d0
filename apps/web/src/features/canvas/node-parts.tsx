import { portOffset } from '@millrace/flow';
import { Handle, Position } from '@xyflow/react';
import { memo, type ReactElement } from 'react';
import { type RunState, STATES } from '../../components/state-badge.tsx';
import { inputHandle, type ShapeNode } from './elements.ts';

export function StateLabel({ state, reason }: { state: RunState; reason?: string }): ReactElement {
  const { label, tone, icon: Icon } = STATES[state];
  return (
    <span className="node-state toned live" data-tone={tone} title={reason}>
      <Icon size={14} />
      {label}
    </span>
  );
}

export const Handles = memo(function Handles({
  inputs,
  ports,
  connectable = true,
}: ShapeNode['data'] & { connectable?: boolean }): ReactElement {
  return (
    <>
      {inputs.map(({ name, state }, index) => (
        <Handle
          key={name}
          id={inputHandle(name)}
          data-state={state}
          type="target"
          position={Position.Left}
          isConnectable={connectable}
          isConnectableStart={false}
          style={{ top: portOffset(index) }}
        />
      ))}
      {ports.map(({ name, state }, index) => (
        <Handle
          key={name}
          id={name}
          type="source"
          position={Position.Right}
          isConnectable={connectable}
          data-state={state}
          style={{ top: portOffset(index) }}
        />
      ))}
    </>
  );
});
