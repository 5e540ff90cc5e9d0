import './streams.css';
import type { StreamStoreSummary, StreamSummary } from '@millrace/flow/api';
import { Globe, ListTree, Lock } from 'lucide-react';
import type { ReactElement } from 'react';
import { Link } from 'wouter';
import { navigate } from 'wouter/use-browser-location';
import { useApi } from '../../api/queries.ts';
import { useFlowNames } from '../../api/use-flow-names.ts';
import { paths } from '../../stores/paths.ts';
import { Badge, Banner, Button, EmptyState, Pending, plural, Screen, TimeAgo } from '../../ui/index.ts';
import { FragmentTree, POLL_MS } from './fragment-tree.tsx';

function FlowLink({ store: { flow, processor } }: { store: StreamStoreSummary }): ReactElement {
  const nameOf = useFlowNames();
  return (
    <Link className="link" href={paths.flow(flow, { processor })}>
      {nameOf(flow)}
    </Link>
  );
}

interface Shown {
  store: StreamStoreSummary;
  stream: StreamSummary;
  /** Where it is published, if it is. */
  path: string | undefined;
}

/** Flows that share a database list the same streams. Each is shown once, with the flow that publishes it. */
function distinctStreams(stores: StreamStoreSummary[]): Shown[] {
  const shown = new Map<string, Shown>();
  for (const store of stores) {
    for (const stream of store.streams) {
      const key = JSON.stringify(stream);
      const path = store.published.find((it) => it.stream === stream.id)?.path;
      if (!shown.has(key) || path) shown.set(key, { store, stream, path });
    }
  }
  return [...shown.values()];
}

function StreamCard({ store, stream, path }: Shown): ReactElement {
  const name = stream.title ?? stream.id;
  return (
    <section className="stream" aria-label={name}>
      <div className="row stream-heading">
        <div className="grow">
          <h2 className="truncate" title={stream.id}>
            {name}
          </h2>
          <p className="muted truncate">
            <FlowLink store={store} /> · {plural(stream.members, 'member')} in {plural(stream.fragments, 'fragment')} ·
            changed <TimeAgo time={stream.updated} />
          </p>
        </div>
        {path && <code className="stream-address truncate">{location.origin + path}</code>}
        <Badge tone={path ? 'accent' : 'neutral'} icon={path ? Globe : Lock}>
          {path ? 'Public' : 'Private'}
        </Badge>
      </div>
      <FragmentTree place={{ flow: store.flow, processor: store.processor, stream: stream.id, path }} />
    </section>
  );
}

function Notices({ store }: { store: StreamStoreSummary }): ReactElement {
  const waiting = store.published.filter(({ stream }) => !store.streams.some(({ id }) => id === stream));
  if (store.problem) {
    return (
      <Banner tone="danger" inset>
        <FlowLink store={store} />: {store.problem}
      </Banner>
    );
  }
  return (
    <>
      {waiting.map(({ stream, path }) => (
        <Banner key={path} inset>
          <FlowLink store={store} /> publishes <code>{stream}</code> at <code>{path}</code>, and has stored none of its
          members yet.
        </Banner>
      ))}
    </>
  );
}

export default function StreamsScreen(): ReactElement {
  const listing = useApi('listStreams', {}, { refetchInterval: POLL_MS });
  const stores = listing.data ?? [];
  const streams = distinctStreams(stores);
  return (
    <Screen title="Streams">
      <div className="list-page streams">
        {!listing.data && <Pending query={listing} />}
        {stores.map((store) => (
          <Notices key={`${store.flow} ${store.processor}`} store={store} />
        ))}
        {listing.data && streams.length === 0 && (
          <EmptyState
            icon={ListTree}
            title="No streams yet"
            action={<Button onClick={() => navigate(paths.flows)}>Go to the flows</Button>}
          >
            Run a flow that ends in LdesIngest. The fragments of what it stores are shown here.
          </EmptyState>
        )}
        {streams.map((shown) => (
          <StreamCard key={`${shown.store.flow} ${shown.store.processor} ${shown.stream.id}`} {...shown} />
        ))}
      </div>
    </Screen>
  );
}
