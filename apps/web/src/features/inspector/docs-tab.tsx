import { type ProcessorType, patched, SettingSchema, updateProcessor } from '@millrace/flow';
import type { Sample } from '@millrace/flow/api';
import { type JsonObject, stringify } from '@millrace/records';
import type { ReactElement } from 'react';
import { jsonLine } from '../../components/forms/json-widget.tsx';
import { edit, undo } from '../../stores/draft/draft.ts';
import { ofInput } from '../../stores/preview/inputs.ts';
import { previewOn } from '../../stores/preview/samples.ts';
import { Button, Markdown, toast } from '../../ui/index.ts';
import { Section } from './parts.tsx';

type Example = ProcessorType['examples'][number];

function Lines({ label, objects }: { label: string; objects: JsonObject[] }): ReactElement | null {
  if (objects.length === 0) return null;
  return (
    <div>
      <div className="caption">{label}</div>
      <pre>{objects.map(jsonLine).join('\n')}</pre>
    </div>
  );
}

/** Puts an example's settings in the draft, and previews them on its records. */
function tryExample(id: string, type: ProcessorType, { config, input, inputs = {} }: Example): void {
  // The service that an example names is not in this flow.
  const services = Object.keys(config).filter(
    (name) => SettingSchema.of(type.config).at(name).hint('widget') === 'service',
  );
  edit('Try an example', (flow) => {
    const kept = Object.fromEntries(services.map((name) => [name, flow.processors[id]?.config[name]]));
    return updateProcessor(flow, id, { config: patched(config, kept) });
  });
  const asSamples = (records: JsonObject[]): Sample[] => records.map((record) => ({ record: stringify(record) }));
  const samples = [
    ...asSamples(input),
    ...Object.entries(inputs).flatMap(([name, records]) => ofInput(asSamples(records), name)),
  ];
  previewOn(id, samples.length > 0 ? { origin: 'From an example', samples } : undefined);
  toast("The example's settings are in the draft", { label: 'Undo', run: undo });
}

export function DocsTab({ id, type, onTried }: { id: string; type: ProcessorType; onTried: () => void }): ReactElement {
  return (
    <div className="inspector-body stack">
      <div className="stack tight">
        <strong>{type.summary}</strong>
        <Markdown text={type.description} />
      </div>
      {type.examples.map((example) => (
        <Section
          key={example.title}
          title={example.title}
          aside={
            <Button
              acts
              small
              onClick={() => {
                tryExample(id, type, example);
                onTried();
              }}
            >
              Try it
            </Button>
          }
        >
          <div className="example stack tight">
            <Lines label="Settings" objects={[example.config]} />
            <Lines label="In" objects={example.input} />
            {Object.entries(example.inputs ?? {}).map(([name, records]) => (
              <Lines key={name} label={`In, as ${name}`} objects={records} />
            ))}
            {Object.entries(example.output).map(([name, records]) => (
              <Lines key={name} label={`Out, to ${name}`} objects={records} />
            ))}
          </div>
        </Section>
      ))}
    </div>
  );
}
