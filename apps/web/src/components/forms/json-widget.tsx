import { isJsonObject } from '@millrace/flow';
import { type Json, parseJson, stringify } from '@millrace/records';
import { lazy, type ReactElement, Suspense, useState } from 'react';
import { flushSync } from 'react-dom';
import { holdBack } from '../../stores/draft/typing.ts';
import { FieldMessage } from '../../ui/index.ts';
import type { WidgetProps } from './form-context.ts';
import { LoadingEditor } from './loading-editor.tsx';
import { placeholderOf } from './schema.ts';
import { mayHoldPassword } from './text-box.tsx';

const CodeEditor = lazy(() => import('./code-editor.tsx'));

const ONE_LINE = 40;

export function jsonLine(value: Json): string {
  return stringify(value, ' ').replace(/\n\s*/g, ' ');
}

function spell(value: Json | undefined): string {
  if (value === undefined) return '';
  const line = jsonLine(value);
  return line.length <= ONE_LINE ? line : stringify(value, '  ');
}

function read(text: string, onlyObject: boolean): { value?: Json; fault?: string } {
  if (text.trim() === '') return {};
  try {
    const value = parseJson(text);
    return onlyObject && !isJsonObject(value) ? { fault: 'Settings are an object, in curly braces.' } : { value };
  } catch (error) {
    return { fault: `This is not JSON, so the last good value still holds. ${(error as Error).message}.` };
  }
}

/** Text that is not JSON stays in the editor, and out of the draft. */
export function JsonWidget({ schema, value, onChange, control, path }: WidgetProps): ReactElement {
  const [typed, setTyped] = useState<string>();
  const [fault, setFault] = useState<string>();
  const whole = path.length === 0;
  return (
    <>
      <Suspense fallback={<LoadingEditor />}>
        <CodeEditor
          text={typed ?? spell(value)}
          control={{ ...control, 'aria-invalid': control['aria-invalid'] || fault !== undefined }}
          placeholder={placeholderOf(schema)}
          onChange={(text) => {
            // At once, or a quick next keystroke would be overwritten with this text.
            flushSync(() => setTyped(text));
            const result = read(text, whole);
            if (result.fault) return;
            setFault(undefined);
            if (mayHoldPassword(text)) holdBack();
            else onChange(result.value, true);
          }}
          onBlur={() => {
            if (typed === undefined) return;
            const result = read(typed, whole);
            setFault(result.fault);
            if (result.fault) return;
            onChange(result.value);
            setTyped(undefined);
          }}
        />
      </Suspense>
      {fault && <FieldMessage tone="danger">{fault}</FieldMessage>}
    </>
  );
}
