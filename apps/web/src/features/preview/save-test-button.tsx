import { FlaskConical } from 'lucide-react';
import { type ReactElement, useState } from 'react';
import { api } from '../../api/client.ts';
import { processorName, relationshipNames } from '../../stores/catalogue.ts';
import { unappliedChanges } from '../../stores/draft/draft.ts';
import { fullRequest } from '../../stores/preview/run-preview.ts';
import { useChosenSamples } from '../../stores/preview/samples.ts';
import { runningFlow } from '../../stores/sub-flows/nesting.ts';
import { useWorkspace } from '../../stores/workspace.ts';
import { Button, IconButton, NameDialog, toast } from '../../ui/index.ts';

export function SaveTestButton({ processor }: { processor: string }): ReactElement {
  const [isAsking, setAsking] = useState(false);
  const samples = useChosenSamples(processor)?.samples;
  const label = useWorkspace(({ draft }) => processorName(draft, processor));
  // It shares its bar with a tab for each relationship.
  const isCrowded = useWorkspace(({ draft }) => {
    const step = draft.processors[processor];
    return step !== undefined && relationshipNames(step).length > 3;
  });
  const save = async (name: string): Promise<void> => {
    const state = useWorkspace.getState();
    const { fetch: _, ...request } = fullRequest(state.flowId, { flow: state.draft, processor, samples });
    const saved = await api('saveTest', { flow: runningFlow(state.flowId), body: { ...request, name } });
    toast(`Saved in ${saved.file}${unappliedChanges(state) > 0 ? '. Apply the draft that it tests.' : ''}`);
  };
  return (
    <>
      {isCrowded ? (
        <IconButton small icon={FlaskConical} label="Save as test" onClick={() => setAsking(true)} />
      ) : (
        <Button small variant="ghost" icon={FlaskConical} onClick={() => setAsking(true)}>
          Save as test
        </Button>
      )}
      {isAsking && (
        <NameDialog
          title="Save as test"
          description={`These samples, and what ${label} makes of them, are written to a file beside the flow. Run it with “millrace test”.`}
          suggestion={`${label} works as previewed`}
          action="Save test"
          onName={save}
          onClose={() => setAsking(false)}
        />
      )}
    </>
  );
}
