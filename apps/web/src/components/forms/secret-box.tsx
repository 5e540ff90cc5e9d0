import {
  isJsonObject,
  overridingVariable,
  own,
  parametersIn,
  parameterText,
  parameterUses,
  referenceTo,
  replaceUriPasswords,
  soleParameter,
} from '@millrace/flow';
import type { Json } from '@millrace/records';
import { KeyRound, X } from 'lucide-react';
import { type ReactElement, type ReactNode, useState } from 'react';
import { edit } from '../../stores/draft/draft.ts';
import { withSecretValues } from '../../stores/draft/secrets.ts';
import { holdBack, onLeave } from '../../stores/draft/typing.ts';
import { parentStep, useNesting } from '../../stores/sub-flows/nesting.ts';
import { useWorkspace, type WorkspaceState } from '../../stores/workspace.ts';
import { Badge, Button, type ControlProps, IconButton, Input } from '../../ui/index.ts';

interface PasswordBoxProps extends ControlProps {
  placeholder?: string;
  autoFocus?: boolean;
  /** Gets empty text if nothing was typed. */
  onDone: (value: string) => void;
}

/** Holds its text until it is left, and then forgets it. */
export function PasswordBox({ onDone, ...rest }: PasswordBoxProps): ReactElement {
  const [text, setText] = useState('');
  const finish = (): void => {
    setText('');
    onDone(text);
  };
  return (
    <Input
      {...rest}
      type="password"
      autoComplete="new-password"
      value={text}
      onChange={({ target }) => {
        setText(target.value);
        holdBack(target.value !== '');
      }}
      onKeyDown={({ key }) => key === 'Enter' && finish()}
      onBlur={onLeave(finish)}
    />
  );
}

function hasValue({ draft, saved, problems }: WorkspaceState, name: string): boolean {
  const isLacking = problems.some(({ parameter, inner }) => parameter === name && !inner);
  return own(draft.parameters, name)?.stored ? !isLacking : saved.secretsSet.includes(name);
}

/** Who gives a secret its value in place of the open flow, if anyone does. */
function useSecretSource(name: string): string | undefined {
  const variable = useWorkspace(({ saved }) => overridingVariable(name, saved.variables));
  const within = useNesting((place) => place.within);
  const passed = within && parentStep(within)?.config.parameters;
  if (within && isJsonObject(passed) && own(passed, name) !== undefined) return `Passed by ${within.rootFlow.name}`;
  return variable && `From ${variable}`;
}

interface SecretBoxProps {
  name: string;
  control: ControlProps;
  /** Says which secret it is, where the setting has more in it. */
  caption?: string;
  /** The URI that it is the password of. */
  within?: string;
  onClear?: () => void;
}

/** A secret parameter: whether it has a value, and a way to give the draft another. The value is never shown. */
export function SecretBox({ name, control, caption, within, onClear }: SecretBoxProps): ReactElement {
  const giver = useSecretSource(name);
  const isSet = useWorkspace((state) => hasValue(state, name)) || giver !== undefined;
  const address = useWorkspace(({ draft }) => own(draft.parameters, name)?.stored?.address);
  const uses = useWorkspace(({ draft }) => parameterUses(draft).filter((use) => use.name === name).length);
  const [replacing, setReplacing] = useState(false);
  if (replacing) {
    return (
      <PasswordBox
        {...control}
        autoFocus
        placeholder={`Type the new ${address ? 'URI' : 'value'} and press Enter`}
        onDone={(value) => {
          if (value) edit('Replace secret', (flow) => withSecretValues(flow, { [name]: value }));
          setReplacing(false);
        }}
      />
    );
  }
  const shown = within ?? (giver ? undefined : address);
  const about = uses > 1 ? `Shared by ${uses} settings` : (caption ?? (isSet ? 'Kept as a secret' : 'Needs a value'));
  return (
    <fieldset className="secret-box" aria-label={control['aria-label']} aria-labelledby={control['aria-labelledby']}>
      <div className="row">
        <Badge tone={isSet ? 'ok' : 'warn'} icon={KeyRound}>
          {isSet ? 'Set' : 'Missing'}
        </Badge>
        <span className="caption grow truncate" title={giver ?? `Kept by the engine as the secret parameter ${name}`}>
          {giver ?? about}
        </span>
        {!giver && (
          <Button small onClick={() => setReplacing(true)}>
            {isSet ? 'Replace' : 'Set value'}
          </Button>
        )}
        {onClear && <IconButton small icon={X} label="Clear this setting" onClick={onClear} />}
      </div>
      {shown && <code className="secret-address">{shown}</code>}
    </fieldset>
  );
}

/** The secrets that are part of a setting's text, such as a URI's password, or that stand somewhere in its JSON. */
export function SecretsWithin({ value }: { value: Json | undefined }): ReactNode {
  const parameters = useWorkspace(({ draft }) => draft.parameters);
  if (value === undefined || soleParameter(value)) return null;
  const names = new Set(parametersIn(typeof value === 'string' ? value : parameterText(value)));
  // The field is too narrow to show the host and the database after a parameter's name.
  const uri = typeof value === 'string' ? replaceUriPasswords(value, () => '***') : undefined;
  return [...names]
    .filter((name) => own(parameters, name)?.secret)
    .map((name, index) => (
      <SecretBox
        key={name}
        name={name}
        caption={referenceTo(name)}
        within={index === 0 && uri !== value ? uri : undefined}
        control={{ 'aria-label': `Secret ${name}` }}
      />
    ));
}
