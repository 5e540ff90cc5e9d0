import { patched } from '@millrace/flow';
import { Eraser, Plus, Workflow } from 'lucide-react';
import type { ReactElement } from 'react';
import { Editable } from '../access/editable.tsx';
import { useApi } from '../api/queries.ts';
import { catalogue, inWords, serviceType } from '../catalogue/catalogue.ts';
import { keySettings } from '../catalogue/key-settings.ts';
import { iconOf, TypeIcon } from '../catalogue/type-icon.tsx';
import { eraseHistory } from '../flow-list/flow-actions.ts';
import { ProblemBanners } from '../forms/setting-field.tsx';
import { ImportReportButton } from '../import-export/report-button.tsx';
import { addService, ServiceLabel } from '../services/service-widget.tsx';
import { Banner, Button, Field, Menu, plural, Switch, TextArea, toastError } from '../ui/index.ts';
import { edit } from '../workspace/draft.ts';
import { openService, useWorkspace } from '../workspace/store.ts';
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
                label: inWords(type.type),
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
