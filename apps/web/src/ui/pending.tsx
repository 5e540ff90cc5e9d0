import { CircleAlert } from 'lucide-react';
import type { ReactElement } from 'react';
import { Button } from './button.tsx';
import { EmptyState, Skeleton } from './feedback.tsx';

const WIDTHS = ['62%', '84%', '48%', '72%'];

/** Stands in for an answer that is not here: skeleton rows while it loads, or why it failed. */
export function Pending({ query }: { query: { error: Error | null; refetch: () => unknown } }): ReactElement {
  if (query.error) {
    return (
      <EmptyState
        icon={CircleAlert}
        title="This could not be loaded"
        action={<Button onClick={() => query.refetch()}>Try again</Button>}
      >
        {query.error.message}
      </EmptyState>
    );
  }
  return (
    <div className="stack grow" style={{ padding: 16 }} role="progressbar" aria-label="Loading">
      {WIDTHS.map((width) => (
        <Skeleton key={width} width={width} />
      ))}
    </div>
  );
}
