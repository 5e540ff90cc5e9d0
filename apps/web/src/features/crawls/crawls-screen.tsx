import './crawls.css';
import type { Datasource } from '@millrace/flow/api';
import { Radar } from 'lucide-react';
import { type ReactElement, useEffect } from 'react';
import { navigate, useSearch } from 'wouter/use-browser-location';
import { useApi } from '../../api/queries.ts';
import { useFlowNames } from '../../api/use-flow-names.ts';
import { paths } from '../../stores/paths.ts';
import { Button, EmptyState, Pending, Screen, Select } from '../../ui/index.ts';
import { CrawlView } from './crawl-view.tsx';

const POLL_MS = 3000;

/** A datasource's id depends on what other flows there are, so an address names the flow and the processor. */
const loadNesting = ({ pipeline, processor }: Datasource): Record<string, string> => ({ flow: pipeline, processor });

export default function CrawlsScreen(): ReactElement {
  const { id: named, ...query } = Object.fromEntries(new URLSearchParams(useSearch()));
  const listing = useApi('listDatasources', {}, { refetchInterval: POLL_MS, gcTime: 0 });
  const nameOf = useFlowNames();
  const sources = listing.data ?? [];
  const source = sources.find(({ id, pipeline, processor }) =>
    query.flow ? pipeline === query.flow && processor === (query.processor ?? processor) : id === (named ?? id),
  );
  const address = source && paths.crawls({ ...query, ...loadNesting(source) });
  useEffect(() => {
    if (address) navigate(address, { replace: true });
  }, [address]);
  const chooser = sources.length > (source ? 1 : 0) && (
    <Select
      aria-label="Crawl"
      style={{ width: 320 }}
      value={source?.id}
      options={sources.map((it) => ({
        value: it.id,
        label: `${it.description ?? it.processor} · ${nameOf(it.pipeline)}`,
      }))}
      onChange={(chosen) => navigate(paths.crawls(sources.filter(({ id }) => id === chosen).map(loadNesting)[0]))}
    />
  );
  return (
    <Screen title="Crawls" actions={chooser}>
      <div className="list-page crawl-page">
        {!listing.data && <Pending query={listing} />}
        {sources.length > 0 && !source && (
          <EmptyState icon={Radar} title="This crawl is not here">
            Its flow or its processor was deleted or renamed. Choose another above.
          </EmptyState>
        )}
        {listing.data?.length === 0 && (
          <EmptyState
            icon={Radar}
            title="No crawls yet"
            action={<Button onClick={() => navigate(paths.flows)}>Go to the flows</Button>}
          >
            Add a Crawl to a flow, or have a ReadFile report changes. What it finds, skips and removes is shown here.
          </EmptyState>
        )}
        {source && (
          <CrawlView
            key={`${source.pipeline}/${source.processor}`}
            source={source}
            query={query}
            onChange={(change) =>
              navigate(paths.crawls({ ...query, ...change, ...loadNesting(source) }), { replace: true })
            }
          />
        )}
      </div>
    </Screen>
  );
}
