import { patched } from '@millrace/flow';
import { Eraser, Plus, Workflow } from 'lucide-react';
import type { ReactElement } from 'react';
import { useApi } from '../../api/queries.ts';
import { addService, ServiceLabel } from '../../components/forms/service-widget.tsx';
import { ProblemBanners } from '../../components/forms/setting-field.tsx';
import { iconOf, TypeIcon } from '../../components/type-icon.tsx';
import { catalogue, humanize, serviceType } from '../../stores/catalogue.ts';
import { edit } from '../../stores/draft/draft.ts';
import { eraseHistory } from '../../stores/flow-actions.ts';
import { keySettings } from '../../stores/key-settings.ts';
import { openService, useWorkspace } from '../../stores/workspace.ts';
import { Banner, Button, Editable, Field, Menu, plural, Switch, TextArea, toastError } from '../../ui/index.ts';
import { ImportReportButton } from '../import-export/report-button.tsx';
import { Parameters } from './parameters.tsx';
import { InspectorHead, NameBox, PlainIcon, Section } from './parts.tsx';

export function FlowInspector(): ReactElement {
  const { flowId, draft, problems } = useWorkspace();
  const namesake = useApi('listFlows', {}).data?.find(
    ({ id, name }) => id !== flowId && name.toLowerCase() === draft.name.trim().toLowerCase(),
  );
  const services = Object.entries(draft.services);
  const general = problems.filter(({ path: [section, id], severity }) =>
    id === undefined ? section !== 'processors' : section === 'parameters' && severity === 'error',
  );
  return (
    <>
      <InspectorHead
        icon={<PlainIcon icon={Workflow} />}
        title={
          <NameBox
            value={draft.name}
            placeholder="Untitled flow"
            onChange={(name, typing) =>
              edit('Rename flow', (flow) => ({ ...flow, name: name || 'Untitled flow' }), {
                gesture: 'flow name',
                typing,
              })
            }
          />
        }
        subtitle={
          <span className="truncate">
            {flowId}.json · {plural(Object.keys(draft.processors).length, 'processor')}
          </span>
        }
      />
      <div className="inspector-body scrolls stack">
        <ProblemBanners problems={general} />
        {namesake && (
          <Banner inset tone="warn">
            Another flow, {namesake.id}.json, has this name. Choose another.
          </Banner>
        )}
        <ImportReportButton />
        <Editable>
          <Field label="Description">
            {(control) => (
              <TextArea
                {...control}
                placeholder="What this flow is for"
                value={draft.description ?? ''}
                onChange={({ target }) =>
                  edit('Describe flow', (flow) => patched(flow, { description: target.value || undefined }), {
                    gesture: 'description',
                  })
                }
              />
            )}
          </Field>
          <Parameters />
          <Section
            title="History"
            aside={
              <Button
                small
                icon={Eraser}
                onClick={() => eraseHistory({ id: flowId, name: draft.name }).catch(toastError)}
              >
                Erase…
              </Button>
            }
          >
            <Field
              inline
              label="Keep records only while they are queued"
              help="No stories, search or replay. Once applied, the history so far is erased too."
            >
              {(control) => (
                <Switch
                  {...control}
                  checked={draft.keepContent === 'whileQueued'}
                  onCheckedChange={(isOn) =>
                    edit('Change what is kept', (flow) =>
                      patched(flow, { keepContent: isOn ? 'whileQueued' : undefined }),
                    )
                  }
                />
              )}
            </Field>
          </Section>
        </Editable>
        <Section
          title="Services"
          aside={
            <Menu
              items={catalogue().services.map((type) => ({
                label: humanize(type.type),
                icon: iconOf(type),
                onSelect: () => addService(type),
              }))}
            >
              <Button acts small icon={Plus}>
                New service
              </Button>
            </Menu>
          }
        >
          {services.length === 0 ? (
            <p className="caption">A service holds what processors share, such as a table to look values up in.</p>
          ) : (
            <ul className="boxed-list">
              {services.map(([id, service]) => (
                <li key={id}>
                  <button type="button" className="row service-row" onClick={() => openService(id)}>
                    <TypeIcon type={serviceType(service.type)} />
                    <span className="grow">
                      <ServiceLabel id={id} />
                      <span className="caption truncate">
                        {keySettings(draft, service, serviceType(service.type)) || service.type}
                      </span>
                    </span>
                  </button>
                </li>
              ))}
            </ul>
          )}
        </Section>
      </div>
    </>
  );
}
