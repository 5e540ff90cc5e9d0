import { emptyFlow } from '@millrace/flow';
import { useMutation } from '@tanstack/react-query';
import { type ReactElement, useState } from 'react';
import { Button, Dialog, Field, Input, toastError } from '../ui/index.ts';
import { createFlow } from './flow-actions.ts';
import { TemplateCards } from './template-cards.tsx';

const UNTITLED = 'Untitled flow';

export function NewFlowDialog({ onClose }: { onClose: () => void }): ReactElement {
  const [name, setName] = useState('');
  const creating = useMutation({
    mutationFn: () => createFlow({ flow: emptyFlow(name.trim() || UNTITLED) }),
    onError: toastError,
  });
  return (
    <Dialog title="New flow" size="medium" onClose={onClose}>
      <div className="stack">
        <form
          onSubmit={(event) => {
            event.preventDefault();
            if (!creating.isPending) creating.mutate();
          }}
        >
          <Field label="Name">
            {(control) => (
              <div className="row">
                <Input
                  {...control}
                  placeholder={UNTITLED}
                  value={name}
                  onChange={({ target }) => setName(target.value)}
                />
                <Button type="submit" variant="primary" busy={creating.isPending}>
                  Create blank flow
                </Button>
              </div>
            )}
          </Field>
        </form>
        <div className="stack tight">
          <h3 className="field-label">Or start from a template</h3>
          <TemplateCards />
        </div>
      </div>
    </Dialog>
  );
}
