import { WifiOff } from 'lucide-react';
import type { ReactElement } from 'react';
import { useApi } from '../../api/queries.ts';
import { FlowPicture } from '../../components/flow-picture.tsx';
import { createFlow } from '../../stores/flow-actions.ts';
import { Badge, Banner, Skeleton, toastError, useAction } from '../../ui/index.ts';

/** One click copies a template, with its sample data, and opens the copy. With no `name`, it has the template's. */
export function TemplateCards({ name }: { name?: string | undefined }): ReactElement {
  const { data: templates, error } = useApi('templates', {});
  const creating = useAction((template: string) => createFlow({ template, name }), toastError);
  if (error) {
    return (
      <Banner inset tone="danger">
        {error.message}
      </Banner>
    );
  }
  if (!templates) return <Skeleton height={228} />;
  return (
    <ul className="template-cards" aria-label="Templates">
      {templates
        .toSorted((a, b) => Number(b.offline) - Number(a.offline))
        .map(({ id, flow, offline }) => (
          <li key={id}>
            <button
              type="button"
              className="template-card"
              aria-busy={creating.isBusy}
              onClick={() => creating.run(id)}
            >
              <span className="picture-frame" aria-hidden="true">
                <FlowPicture flow={flow} />
              </span>
              <span className="row">
                <strong className="truncate grow">{flow.name}</strong>
                {offline && (
                  <Badge tone="ok" icon={WifiOff}>
                    Runs offline
                  </Badge>
                )}
              </span>
              <span className="muted template-description">{flow.description}</span>
            </button>
          </li>
        ))}
    </ul>
  );
}
