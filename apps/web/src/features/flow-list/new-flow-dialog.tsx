import { emptyFlow } from '@millrace/flow';
import { type ReactElement, useState } from 'react';
import { createFlow } from '../../stores/flow-actions.ts';
import { Button, Dialog, Field, Input, toastError, useAction } from '../../ui/index.ts';
import { TemplateCards } from './template-cards.tsx';

const UNTITLED = 'Untitled flow';

export function NewFlowDialog({ onClose }: { onClose: () => void }): ReactElement {
  const [name, setName] = useState('');
  const creating = useAction(() => createFlow({ flow: emptyFlow(name.trim() || UNTITLED) }), toastError);
  return (
    <Dialog title="New flow" size="medium" onClose={onClose}>
      <div className="stack">
        <form
          onSubmit={(event) => {
            event.preventDefault();
            creating.run();
          }}
        >
          <Field label="Name">
            {(control) => (
              <div className="row">
                <Input
                  {...control}
                  maxLength={200}
                  placeholder={UNTITLED}
                  value={name}
                  onChange={({ target }) => setName(target.value)}
                />
                <Button type="submit" variant="primary" busy={creating.isBusy}>
                  Create blank flow
                </Button>
              </div>
            )}
          </Field>
        </form>
        <div className="stack tight">
          <h3 className="field-label">Or start from a template</h3>
          <TemplateCards name={name.trim() || undefined} />
        </div>
      </div>
    </Dialog>
  );
}
