import { changeServiceType, type FlowService, own, patched, serviceUses, setService } from '@millrace/flow';
import { Replace, Trash2 } from 'lucide-react';
import type { ReactElement } from 'react';
import { ConfigEditor } from '../../components/forms/config-editor.tsx';
import { ConnectionTest } from '../../components/forms/connection/connection-test.tsx';
import { problemsUnder } from '../../components/forms/form-context.ts';
import { TextBox } from '../../components/forms/text-box.tsx';
import { catalogue, humanize, processorName, serviceType } from '../../stores/catalogue.ts';
import { edit } from '../../stores/draft/draft.ts';
import { commitTyping } from '../../stores/draft/typing.ts';
import { openService, useWorkspace } from '../../stores/workspace.ts';
import { Button, Dialog, Editable, Field, Menu } from '../../ui/index.ts';

/** A service's settings. They edit the draft, like any others. */
export function ServiceSheet({ id }: { id: string }): ReactElement | null {
  const { draft, problems } = useWorkspace();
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
  const part = { section: 'services', id } as const;
  return (
    <Dialog
      size="sheet"
      title={humanize(service.type)}
      description={
        type?.summary ?? 'This engine does not know this type of service. Its settings are kept as they are.'
      }
      onClose={close}
      footer={
        <ConnectionTest part={part}>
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
        </ConnectionTest>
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
            part={part}
            problems={problemsUnder(problems, ['services', id, 'config'])}
            onChange={(config = {}, typing) => update({ config }, typing)}
          />
        </div>
      </Editable>
    </Dialog>
  );
}
