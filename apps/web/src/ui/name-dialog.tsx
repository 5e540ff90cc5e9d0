import { type ReactElement, type ReactNode, useId, useState } from 'react';
import { Button } from './button.tsx';
import { Dialog } from './dialog.tsx';
import { useAction } from './hooks/use-action.ts';
import { Field, Input } from './inputs.tsx';

interface NameDialogProps {
  title: string;
  description: string;
  /** The name if none is typed. */
  suggestion: string;
  /** The name to start from. */
  current?: string;
  action: string;
  /** The dialog stays, and shows why, if this rejects. */
  onName(name: string): Promise<unknown>;
  onClose(): void;
  children?: ReactNode;
}

/** Asks what to call something. */
export function NameDialog({
  suggestion,
  current = '',
  action,
  onName,
  children,
  ...dialog
}: NameDialogProps): ReactElement {
  const form = useId();
  const [name, setName] = useState(current);
  const making = useAction(() => onName(name.trim() || suggestion).then(dialog.onClose));
  const submitButton = (
    <Button type="submit" form={form} variant="primary" busy={making.isBusy}>
      {action}
    </Button>
  );
  return (
    <Dialog {...dialog} action={submitButton}>
      <form
        id={form}
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          making.run();
        }}
      >
        <Field label="Name" error={making.error?.message}>
          {(control) => (
            <Input
              {...control}
              maxLength={200}
              placeholder={suggestion}
              value={name}
              onFocus={({ target }) => target.select()}
              onChange={({ target }) => setName(target.value)}
            />
          )}
        </Field>
        {children}
      </form>
    </Dialog>
  );
}
