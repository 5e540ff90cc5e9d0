import { setService } from '@millrace/flow';
import type { ServiceSummary } from '@millrace/flow/api';
import { Plug, RefreshCw, Settings2, Trash2 } from 'lucide-react';
import type { ReactElement } from 'react';
import { Link } from 'wouter';
import { navigate } from 'wouter/use-browser-location';
import { api } from '../../api/client.ts';
import { invalidate, useApi } from '../../api/queries.ts';
import { HealthBadge, healthProblem, useServiceHealth } from '../../components/forms/service-health.tsx';
import { TypeIcon } from '../../components/type-icon.tsx';
import { serviceType } from '../../stores/catalogue.ts';
import { paths } from '../../stores/paths.ts';
import {
  Button,
  confirm,
  EmptyState,
  type MenuItem,
  MoreMenu,
  Pending,
  Screen,
  toast,
  toastError,
} from '../../ui/index.ts';

async function deleteService({ flow, flowName, id, name }: ServiceSummary): Promise<void> {
  const message = `It is taken out of “${flowName}”, which gets a new version.`;
  if (!(await confirm({ title: `Delete “${name}”?`, message, action: 'Delete service', danger: true }))) return;
  const saved = await api('getFlow', { flow });
  const body = { flow: setService(saved.flow, id, undefined), baseVersion: saved.version, message: `Deleted ${name}` };
  await api('saveFlow', { flow, body });
  invalidate('listServices');
  toast(`Deleted “${name}”`);
}

function ServiceRow({ service }: { service: ServiceSummary }): ReactElement {
  const { flow, flowName, id, name, type, usedBy } = service;
  const health = useServiceHealth(flow, id);
  const problem = health.isFetching ? undefined : healthProblem(health);
  const settings = paths.flow(flow, { service: id });
  const items: MenuItem[] = [
    { label: 'Settings', icon: Settings2, onSelect: () => navigate(settings) },
    { label: 'Test connection', icon: RefreshCw, acts: true, onSelect: () => health.refetch() },
    'separator',
    {
      label: usedBy.length > 0 ? 'Delete (it is in use)' : 'Delete…',
      icon: Trash2,
      danger: true,
      disabled: usedBy.length > 0,
      acts: true,
      onSelect: () => deleteService(service).catch(toastError),
    },
  ];
  return (
    <tr>
      <td>
        <div className="row" style={{ gap: 12 }}>
          <TypeIcon type={serviceType(type)} />
          <div className="grow">
            <Link className="list-name truncate" href={settings}>
              {name}
            </Link>
            <div className="caption truncate">{type}</div>
          </div>
        </div>
      </td>
      <td className="truncate">{flowName}</td>
      <td>
        <div className="row" style={{ flexWrap: 'wrap', gap: '4px 12px', padding: '8px 0' }}>
          {usedBy.map((user) => (
            <Link key={user.id} className="link truncate" href={paths.flow(flow, { processor: user.id })}>
              {user.name}
            </Link>
          ))}
          {usedBy.length === 0 && <span className="muted">No processor</span>}
        </div>
      </td>
      <td style={{ paddingBlock: 8 }}>
        <HealthBadge health={health} />
        {problem && (
          <p className="caption" style={{ marginTop: 4, overflowWrap: 'anywhere' }}>
            {problem}
          </p>
        )}
      </td>
      <td>
        <MoreMenu label={`Actions for ${name}`} items={items} />
      </td>
    </tr>
  );
}

function ServiceTable({ services }: { services: ServiceSummary[] }): ReactElement {
  if (services.length === 0) {
    const action = <Button onClick={() => navigate(paths.flows)}>Go to the flows</Button>;
    return (
      <EmptyState icon={Plug} title="No services yet" action={action}>
        A service holds what processors share, such as a collection to look values up in. Make one in the settings of
        the processor that needs it.
      </EmptyState>
    );
  }
  return (
    <table className="list-table" aria-label="Services">
      <thead>
        <tr>
          <th style={{ width: '28%' }}>Name</th>
          <th style={{ width: '18%' }}>Flow</th>
          <th style={{ width: '20%' }}>Used by</th>
          <th>Health</th>
          <th style={{ width: 56 }} aria-label="Actions" />
        </tr>
      </thead>
      <tbody>
        {services.map((service) => (
          <ServiceRow key={`${service.flow}/${service.id}`} service={service} />
        ))}
      </tbody>
    </table>
  );
}

export function ServicesScreen(): ReactElement {
  const listing = useApi('listServices', {});
  return (
    <Screen title="Services">
      <div className="list-page">
        {listing.data ? <ServiceTable services={listing.data} /> : <Pending query={listing} />}
      </div>
    </Screen>
  );
}
