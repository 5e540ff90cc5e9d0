import { changeServiceType, type FlowService, own, patched, serviceUses, setService } from '@millrace/flow';
import { CircleCheck, CircleX, PlugZap, Replace, Trash2 } from 'lucide-react';
import { type ReactElement, useState } from 'react';
import { ConfigEditor } from '../../components/forms/config-editor.tsx';
import { problemsUnder } from '../../components/forms/form-context.ts';
import { type ServiceHealth, useServiceHealth } from '../../components/forms/service-health.tsx';
import { TextBox } from '../../components/forms/text-box.tsx';
import { catalogue, humanize, processorName, serviceType } from '../../stores/catalogue.ts';
import { edit } from '../../stores/draft/draft.ts';
import { sendSecrets } from '../../stores/draft/secrets.ts';
import { commitTyping } from '../../stores/draft/typing.ts';
import { openService, useWorkspace } from '../../stores/workspace.ts';
import { Banner, Button, Dialog, Editable, Field, Menu } from '../../ui/index.ts';

function TestResult({ health: { data, error } }: { health: ServiceHealth }): ReactElement | null {
  if (error)
    return (
      <Banner inset tone="danger">
        {error.message}
      </Banner>
    );
  if (!data) return null;
  return (
    <ol className="test-stages">
      {data.stages.map(({ name, ok, message }) => (
        <li key={name} data-tone={ok ? 'ok' : 'danger'}>
          {ok ? (
            <CircleCheck size={16} className="toned" role="img" aria-label="Passed" />
          ) : (
            <CircleX size={16} className="toned" role="img" aria-label="Failed" />
          )}
          <strong>{name}</strong>
          <span className="muted">{message}</span>
        </li>
      ))}
    </ol>
  );
}

/** A service's settings. They edit the draft, like any others. */
export function ServiceSheet({ id }: { id: string }): ReactElement | null {
  const { flowId, draft, problems } = useWorkspace();
  const health = useServiceHealth(flowId, id, draft, false);
  const [tested, setTested] = useState(false);
  const service = own(draft.services, id);
  if (!service) return null;
  const type = serviceType(service.type);
  const users = [
    ...new Set(
      serviceUses(draft, catalogue()).flatMap((use) => (use.service === id ? processorName(draft, use.by.id) : [])),
    ),
  ];
  const update = (changes: Partial<FlowService>, typing?: boolean): void =>
    edit('Change service', (flow) => setService(flow, id, patched(service, changes)), {
      gesture: `service ${id}`,
      typing,
    });
  const close = (): void => {
    commitTyping();
    openService(undefined);
  };
  const test = async (): Promise<void> => {
    setTested(true);
    // If this fails, so does the test, which says why.
    await sendSecrets().catch(() => {});
    await health.refetch();
  };
  return (
    <Dialog
      size="sheet"
      title={humanize(service.type)}
      description={
        type?.summary ?? 'This engine does not know this type of service. Its settings are kept as they are.'
      }
      onClose={close}
      footer={
        <div className="stack tight grow">
          <div role="status" aria-label="Test result">
            {tested && !health.isFetching && <TestResult health={health} />}
          </div>
          <div className="row">
            <Button acts icon={PlugZap} busy={health.isFetching} onClick={test}>
              Test connection
            </Button>
            <span className="grow" />
            {users.length === 0 && (
              <Button
                acts
                variant="ghost"
                icon={Trash2}
                onClick={() => {
                  close();
                  edit('Delete service', (flow) => setService(flow, id, undefined));
                }}
              >
                Delete
              </Button>
            )}
            <Button variant="primary" onClick={close}>
              Done
            </Button>
          </div>
        </div>
      }
    >
      <Editable>
        <div className="stack">
          <Field label="Name" help={users.length > 0 ? `Used by ${users.join(', ')}.` : 'No processor uses it.'}>
            {(control) => (
              <TextBox
                {...control}
                placeholder={id}
                value={service.name ?? ''}
                onChange={(name, typing) => update({ name: name || undefined }, typing)}
              />
            )}
          </Field>
          {!type && (
            <Menu
              align="start"
              items={catalogue().services.map((other) => ({
                label: humanize(other.type),
                onSelect: () => edit('Change type', (flow) => changeServiceType(flow, id, other)),
              }))}
            >
              <Button acts small icon={Replace} style={{ alignSelf: 'start' }}>
                Change type…
              </Button>
            </Menu>
          )}
          <ConfigEditor
            schema={type?.config}
            value={service.config}
            problems={problemsUnder(problems, ['services', id, 'config'])}
            onChange={(config = {}, typing) => update({ config }, typing)}
          />
        </div>
      </Editable>
    </Dialog>
  );
}
