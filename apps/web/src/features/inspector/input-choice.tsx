import { type Connection, carriedBy, DEFAULT_INPUT, own, setInput } from '@millrace/flow';
import type { ReactNode } from 'react';
import { TextBox } from '../../components/forms/text-box.tsx';
import { processorName, typeOf } from '../../stores/catalogue.ts';
import { edit } from '../../stores/draft/draft.ts';
import { useWorkspace } from '../../stores/workspace.ts';
import { Button, Field, Select } from '../../ui/index.ts';

/** Which named input a connection feeds: one of a list, or a table of any name. */
export function InputChoice({ connection }: { connection: Connection }): ReactNode {
  const draft = useWorkspace((state) => state.draft);
  const target = own(draft.processors, connection.to);
  const inputs = target && typeOf(target)?.inputs;
  const choose = (input: string | undefined): void => edit('Choose input', (flow) => setInput(flow, connection, input));
  const records = `${carriedBy(connection).join(' and ')} records`;
  if (inputs === 'any') {
    return (
      <Field label="Table" help={`What the query calls the ${records}. Connections with the same name fill one table.`}>
        {(control) => (
          <TextBox
            {...control}
            className="mono"
            placeholder={DEFAULT_INPUT}
            value={connection.input ?? ''}
            onChange={(name, typing) => typing || choose(name.trim() || undefined)}
          />
        )}
      </Field>
    );
  }
  if (!inputs) {
    return (
      connection.input !== undefined && (
        <Button onClick={() => choose(undefined)}>Remove the input name “{connection.input}”</Button>
      )
    );
  }
  return (
    <Field label="Input" help={`Where the ${records} enter ${processorName(draft, connection.to)}.`}>
      {(control) => (
        <Select
          {...control}
          value={connection.input}
          options={inputs.map((value) => ({ value, label: value }))}
          onChange={choose}
        />
      )}
    </Field>
  );
}
