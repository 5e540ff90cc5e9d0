import type { Sample } from '@millrace/flow/api';
import { type ReactElement, useState } from 'react';
import { ofInput } from '../../stores/preview/inputs.ts';
import { MOST_SAMPLES, previewOn } from '../../stores/preview/samples.ts';
import { Button, Dialog, Field, TextArea, toast } from '../../ui/index.ts';
import { readPasted } from './pasted-samples.ts';

interface PasteDialogProps {
  processor: string;
  /** The named input that they are for. */
  input: string | undefined;
  /** Those that were pasted before, to edit. */
  samples: Sample[];
  onClose: () => void;
}

export function PasteDialog({ processor, input, samples, onClose }: PasteDialogProps): ReactElement {
  const [text, setText] = useState(samples.map(({ record }) => record).join('\n'));
  const [error, setError] = useState<string>();
  const accept = (): void => {
    try {
      const pasted = readPasted(text);
      if (pasted.length > MOST_SAMPLES) toast(`The preview uses the first ${MOST_SAMPLES} records`);
      previewOn(processor, { origin: 'Pasted', samples: ofInput(pasted, input) });
      onClose();
    } catch (problem) {
      setError((problem as Error).message);
    }
  };
  return (
    <Dialog
      title={input === undefined ? 'Paste samples' : `Paste samples of ${input}`}
      description="They are for the preview alone, and never enter a run."
      size="medium"
      onClose={onClose}
      action={
        <Button variant="primary" disabled={text.trim() === ''} onClick={accept}>
          Use samples
        </Button>
      }
    >
      <Field label="Records" help={`A JSON object per line, or a list of up to ${MOST_SAMPLES}.`} error={error}>
        {(control) => (
          <TextArea
            {...control}
            className="mono"
            rows={10}
            placeholder={'{"id": 1, "name": "Teapot"}\n{"id": 2, "name": "Kettle"}'}
            value={text}
            onChange={({ target }) => {
              setText(target.value);
              setError(undefined);
            }}
            onKeyDown={({ key, ctrlKey, metaKey }) => key === 'Enter' && (ctrlKey || metaKey) && accept()}
          />
        )}
      </Field>
    </Dialog>
  );
}
