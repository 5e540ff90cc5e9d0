import type { ProcessorType } from '@millrace/flow';
import type { JsonObject } from '@millrace/records';
import type { ReactElement } from 'react';
import { jsonLine } from '../forms/json-widget.tsx';
import { Button, Markdown } from '../ui/index.ts';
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

export function DocsTab({ type, onTry }: { type: ProcessorType; onTry: (example: Example) => void }): ReactElement {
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
            <Button small onClick={() => onTry(example)}>
              Try it
            </Button>
          }
        >
          <div className="example stack tight">
            <Lines label="Settings" objects={[example.config]} />
            <Lines label="In" objects={example.input} />
            {Object.entries(example.output).map(([name, records]) => (
              <Lines key={name} label={`Out, to ${name}`} objects={records} />
            ))}
          </div>
        </Section>
      ))}
    </div>
  );
}
