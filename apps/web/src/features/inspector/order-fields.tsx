import { downstreamOf, unlessEmpty, updateProcessor } from '@millrace/flow';
import { X } from 'lucide-react';
import type { ReactElement } from 'react';
import { useApi } from '../../api/queries.ts';
import { SettingField } from '../../components/forms/setting-field.tsx';
import { processorName } from '../../stores/catalogue.ts';
import { edit } from '../../stores/draft/draft.ts';
import { useWorkspace } from '../../stores/workspace.ts';
import { Field, IconButton, Select } from '../../ui/index.ts';

/** The processors that must have finished, in each run, before a source reads. */
export function AfterField({ id, after = [] }: { id: string; after: string[] | undefined }): ReactElement {
  const draft = useWorkspace((state) => state.draft);
  const set = (ids: string[]): void =>
    edit('Change order', (flow) => updateProcessor(flow, id, { after: unlessEmpty(ids) }));
  // What its own records reach cannot finish first.
  const taken = [...after, ...downstreamOf(draft, id)];
  const options = Object.keys(draft.processors)
    .filter((other) => !taken.includes(other))
    .map((value) => ({ value, label: processorName(draft, value) }));
  return (
    <Field label="Wait for" help="In each run it reads only once these have finished, with no failure held.">
      {(control) => (
        <div className="rows">
          {after.map((awaited) => (
            <div key={awaited} className="row">
              <span className="grow truncate">{processorName(draft, awaited)}</span>
              <IconButton
                small
                icon={X}
                label={`Do not wait for ${processorName(draft, awaited)}`}
                onClick={() => set(after.filter((it) => it !== awaited))}
              />
            </div>
          ))}
          {options.length > 0 ? (
            <Select
              {...control}
              value={undefined}
              placeholder={after.length > 0 ? 'Add another' : 'Nothing'}
              options={options}
              onChange={(added) => set([...after, added])}
            />
          ) : (
            after.length === 0 && <span className="muted">This flow has no other branch.</span>
          )}
        </div>
      )}
    </Field>
  );
}

/** The flow that a schedule follows, by its file. */
export function FollowedFlowField({
  file,
  onChange,
}: {
  file: string;
  onChange: (file: string) => void;
}): ReactElement {
  const flowId = useWorkspace((state) => state.flowId);
  const { data: flows = [] } = useApi('listFlows', {});
  const served = flows.filter(({ id }) => id !== flowId).map(({ id, name }) => ({ value: `${id}.json`, label: name }));
  const chosen = served.find(({ value }) => value === file || value === `${file}.json`)?.value;
  return (
    <SettingField path={['after']} label="Flow" help="It reads each time that a run of that flow has ended well.">
      {(control) => (
        <Select
          {...control}
          value={chosen}
          placeholder={file || 'Choose a flow'}
          options={served}
          onChange={onChange}
        />
      )}
    </SettingField>
  );
}
