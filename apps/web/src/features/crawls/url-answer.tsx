import type { Datasource } from '@millrace/flow/api';
import { Eraser, RefreshCw, Route } from 'lucide-react';
import type { ReactElement } from 'react';
import { useApi } from '../../api/queries.ts';
import { Badge, Button, Facts, formatTime, Pending } from '../../ui/index.ts';
import { forget, recrawl, trace } from './actions.ts';
import { STATUSES } from './wording.ts';

/** What became of one address, or why nothing did. */
export function UrlAnswer({
  source,
  url,
  isRunning,
}: {
  source: Datasource;
  url: string;
  isRunning: boolean;
}): ReactElement {
  const answer = useApi('explainUrl', { id: source.id, query: { url } });
  if (!answer.data) return <Pending query={answer} />;
  const { id, status, message, parent, item } = answer.data;
  const { label, tone } = STATUSES[item?.held ? 'held' : status];
  const facts = Object.entries({
    'Linked from': parent,
    Depth: source.type === 'web' && item && String(item.depth),
    'First seen': item && formatTime(item.firstSeen),
    'Last changed': item?.lastChanged && formatTime(item.lastChanged),
    'Next due': item?.nextFetch && formatTime(item.nextFetch),
  }).filter(([, value]) => value);
  return (
    <section className="crawl-answer stack" aria-label="About this address" aria-live="polite">
      <div className="row">
        <Badge tone={tone}>{label}</Badge>
        <strong className="mono grow truncate" title={id}>
          {id}
        </strong>
        {item && (
          <>
            <Button acts small icon={RefreshCw} onClick={() => recrawl(source, id, isRunning)}>
              Recrawl
            </Button>
            <Button small icon={Route} onClick={() => trace(source, id)}>
              Trace
            </Button>
            <Button acts small icon={Eraser} disabled={isRunning} onClick={() => forget(source, id)}>
              Forget
            </Button>
          </>
        )}
      </div>
      <p>{message}</p>
      {facts.length > 0 && <Facts facts={facts} />}
    </section>
  );
}
