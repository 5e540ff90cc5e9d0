import {
  carriedBy,
  connectionQueue,
  disconnect,
  type FlowProcessor,
  relationshipsOf,
  setDiscarded,
} from '@millrace/flow';
import { ArrowRight, X } from 'lucide-react';
import type { ReactElement } from 'react';
import { processorName, typeOf } from '../../stores/catalogue.ts';
import { edit } from '../../stores/draft/draft.ts';
import { select, useWorkspace } from '../../stores/workspace.ts';
import { Badge, Button, IconButton } from '../../ui/index.ts';
import { useCanvas } from '../canvas/canvas-store.ts';
import { type Port, portsOf } from '../canvas/scene.ts';
import { Section } from './parts.tsx';

function Fate({ name, state }: Port): ReactElement | null {
  if (state === 'unhandled') return <Badge tone="warn">Goes nowhere</Badge>;
  if (state === 'discarded') return <Badge>Discarded</Badge>;
  return state === 'open' ? <Badge>{name === 'failure' ? 'Held for retry' : 'Ends here'}</Badge> : null;
}

/** Where each kind of a processor's records goes: all that its ports do, without a drag. */
export function Relationships({ id, processor }: { id: string; processor: FlowProcessor }): ReactElement | null {
  const draft = useWorkspace((state) => state.draft);
  const type = typeOf(processor);
  const described = type ? relationshipsOf(type, processor.config) : [];
  const outgoing = draft.connections.filter(({ from }) => from === id);
  const ports = portsOf(processor, outgoing.flatMap(carriedBy));
  if (ports.length === 0) return null;
  return (
    <Section title="Where records go">
      <ul className="boxed-list">
        {ports.map(({ name, state }) => (
          <li key={name}>
            <div className="row">
              <span className="field-label truncate">{name}</span>
              <Fate name={name} state={state} />
              <span className="grow" />
              <span className="relationship-actions">
                {state !== 'connected' && !(state === 'open' && name === 'success') && (
                  <Button
                    small
                    variant="ghost"
                    aria-label={`${state === 'discarded' ? 'Keep' : 'Discard'} ${name}`}
                    onClick={() =>
                      edit(`Change ${name}`, (flow) => setDiscarded(flow, id, name, state !== 'discarded'))
                    }
                  >
                    {state === 'discarded' ? 'Keep' : 'Discard'}
                  </Button>
                )}
                <Button
                  small
                  variant="ghost"
                  aria-label={`Connect ${name}`}
                  onClick={() => useCanvas.setState({ quickAdd: { outlet: { from: id, relationship: name } } })}
                >
                  Connect
                </Button>
              </span>
            </div>
            <p className="caption">{described.find((relationship) => relationship.name === name)?.description}</p>
            {outgoing
              .filter((connection) => carriedBy(connection).includes(name))
              .map((connection) => (
                <div key={`${connection.to}>${connection.input}`} className="row target-row">
                  <ArrowRight size={14} className="muted" />
                  <button
                    type="button"
                    className="link truncate"
                    title="Show this connection"
                    onClick={() => select({ connections: [connectionQueue(connection)] })}
                  >
                    {processorName(draft, connection.to)}
                    {connection.input !== undefined && ` (${connection.input})`}
                  </button>
                  <IconButton
                    small
                    icon={X}
                    label={`Disconnect ${processorName(draft, connection.to)}`}
                    onClick={() =>
                      edit('Disconnect', (flow) => disconnect(flow, { ...connection, relationship: name }))
                    }
                  />
                </div>
              ))}
          </li>
        ))}
      </ul>
    </Section>
  );
}
