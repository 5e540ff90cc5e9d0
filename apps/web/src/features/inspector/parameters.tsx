import {
  type FlowParameter,
  idSchema,
  parameterText,
  parameterUses,
  patched,
  referenceTo,
  setParameter,
} from '@millrace/flow';
import { KeyRound, Plus, Trash2 } from 'lucide-react';
import { type ReactElement, useState } from 'react';
import { SecretBox } from '../../components/forms/secret-box.tsx';
import { TextBox } from '../../components/forms/text-box.tsx';
import { edit } from '../../stores/draft/draft.ts';
import { useWorkspace } from '../../stores/workspace.ts';
import { Button, FieldMessage, IconButton, Input } from '../../ui/index.ts';
import { Section } from './parts.tsx';

function Parameter({ name, parameter, used }: { name: string; parameter: FlowParameter; used: boolean }): ReactElement {
  const control = { 'aria-label': `Value of ${name}` };
  return (
    <li className="field">
      <div className="row">
        <code className="grow truncate">{referenceTo(name)}</code>
        {!used && <span className="caption">Not used</span>}
        {!used && (
          <IconButton
            small
            icon={Trash2}
            label={`Delete ${name}`}
            onClick={() => edit('Delete parameter', (flow) => setParameter(flow, name, undefined))}
          />
        )}
      </div>
      {parameter.secret ? (
        <SecretBox name={name} control={control} />
      ) : (
        <TextBox
          {...control}
          placeholder="No default value"
          value={parameter.default === undefined ? '' : parameterText(parameter.default)}
          onChange={(text, typing) =>
            edit(
              'Change parameter',
              (flow) => setParameter(flow, name, patched(parameter, { default: text || undefined })),
              { gesture: `parameter ${name}`, typing },
            )
          }
        />
      )}
      {parameter.description && <p className="caption">{parameter.description}</p>}
    </li>
  );
}

export function Parameters(): ReactElement {
  const draft = useWorkspace((state) => state.draft);
  const [name, setName] = useState('');
  const [error, setError] = useState<string>();
  const used = new Set(parameterUses(draft).map((use) => use.name));
  const parameters = Object.entries(draft.parameters);
  const add = (parameter: FlowParameter): void => {
    const wanted = name.trim();
    const refusal = Object.hasOwn(draft.parameters, wanted)
      ? `There is a parameter “${wanted}” already.`
      : idSchema.safeParse(wanted).error?.issues[0]?.message.replace('An id', 'A name');
    setError(refusal);
    if (refusal) return;
    edit('Add parameter', (flow) => setParameter(flow, wanted, parameter));
    setName('');
  };
  return (
    <Section title="Parameters">
      <p className="caption">
        Write <code>{referenceTo('name')}</code> in any setting to use one. A secret's value stays with the engine,
        never in the flow file.
      </p>
      {parameters.length > 0 && (
        <ul className="stack tight">
          {parameters.map(([key, parameter]) => (
            <Parameter key={key} name={key} parameter={parameter} used={used.has(key)} />
          ))}
        </ul>
      )}
      <form
        className="row"
        style={{ gap: 4 }}
        onSubmit={(event) => {
          event.preventDefault();
          add({});
        }}
      >
        <Input
          aria-label="New parameter"
          placeholder="New parameter"
          aria-invalid={error !== undefined}
          value={name}
          onChange={(event) => setName(event.target.value)}
        />
        <Button type="submit" icon={Plus} disabled={!name.trim()}>
          Add
        </Button>
        <IconButton
          variant="outline"
          icon={KeyRound}
          label="Add as a secret"
          disabled={!name.trim()}
          onClick={() => add({ secret: true })}
        />
      </form>
      {error && <FieldMessage tone="danger">{error}</FieldMessage>}
    </Section>
  );
}
