import { own, type ServiceType, setService } from '@millrace/flow';
import { Pencil, Plus } from 'lucide-react';
import type { ReactElement } from 'react';
import { catalogue, humanize, idFor, nameFor, serviceName, serviceType } from '../../stores/catalogue.ts';
import { asOneStep, edit } from '../../stores/draft/draft.ts';
import { openService, useWorkspace } from '../../stores/workspace.ts';
import { FieldMessage, IconButton, Select } from '../../ui/index.ts';
import type { WidgetProps } from './form-context.ts';
import { HealthBadge, healthProblem, type ServiceHealth, useServiceHealth } from './service-health.tsx';

/** No id has a colon in it. */
const NEW = 'new:';

/** Adds a service to the draft, opens its settings and answers its id. */
export function addService({ type }: ServiceType): string {
  const { services } = useWorkspace.getState().draft;
  const id = idFor(type, services);
  edit(`Add ${type}`, (flow) => setService(flow, id, { type, name: nameFor(type, services), config: {} }));
  openService(id);
  return id;
}

/** Not tested while its settings are being typed. */
function useDraftHealth(id: string): ServiceHealth {
  const { flowId, draft, service } = useWorkspace();
  return useServiceHealth(flowId, id, draft, service === undefined && Object.hasOwn(draft.services, id));
}

export function ServiceLabel({ id }: { id: string }): ReactElement {
  const name = useWorkspace(({ draft }) => serviceName(draft, id));
  return (
    <span className="row">
      <span className="grow truncate">{name}</span>
      <HealthBadge health={useDraftHealth(id)} />
    </span>
  );
}

export function ServiceWidget({ schema, value, onChange, control }: WidgetProps): ReactElement {
  const services = useWorkspace(({ draft }) => draft.services);
  const chosen = typeof value === 'string' && own(services, value) ? value : undefined;
  const problem = healthProblem(useDraftHealth(chosen ?? ''));
  const types = catalogue().services.filter(({ provides }) => provides === schema.needs);
  const fitting = Object.keys(services).filter(
    (id) => id === chosen || serviceType(services[id]?.type)?.provides === schema.needs,
  );
  const choose = (option: string): void => {
    const type = types.find(({ type }) => NEW + type === option);
    asOneStep(() => onChange(type ? addService(type) : option));
  };
  return (
    <>
      <div className="row" style={{ gap: 4 }}>
        <Select
          {...control}
          value={chosen}
          placeholder={typeof value === 'string' ? value : 'Choose or create a service'}
          options={[
            ...fitting.map((id) => ({ value: id, label: <ServiceLabel id={id} /> })),
            ...types.map(({ type }) => ({ value: NEW + type, label: `New: ${humanize(type)}`, icon: Plus })),
          ]}
          onChange={choose}
        />
        {chosen && (
          <IconButton variant="outline" icon={Pencil} label="Edit service" onClick={() => openService(chosen)} />
        )}
      </div>
      {chosen && problem && <FieldMessage tone="warn">{problem}</FieldMessage>}
    </>
  );
}
