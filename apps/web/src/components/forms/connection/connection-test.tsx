import { useQuery } from '@tanstack/react-query';
import { CircleCheck, CircleX, PlugZap } from 'lucide-react';
import { type ReactElement, type ReactNode, useState } from 'react';
import { invalidate, queryClient } from '../../../api/queries.ts';
import { sendSecrets } from '../../../stores/draft/secrets.ts';
import { commitTyping } from '../../../stores/draft/typing.ts';
import { useWorkspace } from '../../../stores/workspace.ts';
import { Banner, Button } from '../../../ui/index.ts';
import { type Part, testQuery } from './connection.ts';
import { acceptRemedy } from './remedy.ts';

const scrollTo = (element: HTMLElement | null): void => void element?.scrollIntoView({ block: 'nearest' });

/** The button, with `children` beside it, and the result for as long as the settings stay as they were tested. */
export function ConnectionTest({ part, children }: { part: Part; children?: ReactNode }): ReactElement {
  const { flowId, draft } = useWorkspace();
  const { data, error, isFetching } = useQuery({ ...testQuery(flowId, part, draft), enabled: false });
  const [isAsked, setAsked] = useState(false);
  const test = async (): Promise<void> => {
    commitTyping();
    setAsked(true);
    // If this fails, so does the test, which says why.
    await sendSecrets().catch(() => {});
    invalidate('listTables');
    await queryClient.prefetchQuery({ ...testQuery(flowId, part, useWorkspace.getState().draft), staleTime: 0 });
  };
  const isShown = isAsked && !isFetching;
  return (
    <div className="connection-test">
      <div className="row">
        <Button acts icon={PlugZap} busy={isFetching} onClick={test}>
          Test connection
        </Button>
        {children}
      </div>
      <div role="status" aria-label="Test result">
        {isShown && error && (
          <Banner inset tone="danger">
            {error.message}
          </Banner>
        )}
        {isShown && !error && data && (
          <ol className="test-stages" ref={scrollTo}>
            {data.stages.map(({ name, ok, message, remedy }) => (
              <li key={name} data-tone={ok ? 'ok' : 'danger'}>
                {ok ? (
                  <CircleCheck size={16} className="toned" role="img" aria-label="Passed" />
                ) : (
                  <CircleX size={16} className="toned" role="img" aria-label="Failed" />
                )}
                <strong>{name}</strong>
                <div className="stack tight">
                  <span className="muted">{message}</span>
                  {remedy && (
                    <Button
                      acts
                      small
                      onClick={() => {
                        acceptRemedy(part, remedy);
                        return test();
                      }}
                    >
                      {remedy.label}
                    </Button>
                  )}
                </div>
              </li>
            ))}
          </ol>
        )}
      </div>
    </div>
  );
}
