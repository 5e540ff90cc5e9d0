import { KeyRound, X } from 'lucide-react';
import { type ReactElement, useState } from 'react';
import { Badge, Button, type ControlProps, IconButton, Input } from '../ui/index.ts';
import { storeSecrets } from '../workspace/secrets.ts';
import { useWorkspace } from '../workspace/store.ts';
import { onLeave } from './text-box.tsx';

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
      onChange={(event) => setText(event.target.value)}
      onKeyDown={({ key }) => key === 'Enter' && finish()}
      onBlur={onLeave(finish)}
    />
  );
}

/** A secret parameter: whether it has a value, and a way to give it one. The value is never shown. */
export function SecretBox({
  name,
  control,
  onClear,
}: {
  name: string;
  control: ControlProps;
  onClear?: () => void;
}): ReactElement {
  const isSet = useWorkspace(({ saved }) => saved.secretsSet.includes(name));
  const [replacing, setReplacing] = useState(false);
  if (replacing) {
    return (
      <PasswordBox
        {...control}
        autoFocus
        placeholder="Type the new value and press Enter"
        onDone={(value) => {
          if (value) storeSecrets({ [name]: value });
          setReplacing(false);
        }}
      />
    );
  }
  return (
    <fieldset
      className="secret-box row"
      aria-label={control['aria-label']}
      aria-labelledby={control['aria-labelledby']}
    >
      <Badge tone={isSet ? 'ok' : 'warn'} icon={KeyRound}>
        {isSet ? 'Set' : 'Missing'}
      </Badge>
      <span className="caption grow truncate" title={`Kept by the engine as the secret parameter ${name}`}>
        {isSet ? 'Kept as a secret' : 'Needs a value'}
      </span>
      <Button small onClick={() => setReplacing(true)}>
        {isSet ? 'Replace' : 'Set value'}
      </Button>
      {onClear && <IconButton small icon={X} label="Clear this setting" onClick={onClear} />}
    </fieldset>
  );
}
