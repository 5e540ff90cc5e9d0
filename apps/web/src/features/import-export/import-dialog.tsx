import { sizeText } from '@millrace/flow';
import './import.css';
import { type Flow, MAX_FLOW_BYTES, oversizedFlow } from '@millrace/flow';
import type { Inspection } from '@millrace/flow/api';
import { useQuery } from '@tanstack/react-query';
import { FileJson, Upload, X } from 'lucide-react';
import { type ReactElement, useState } from 'react';
import { api } from '../../api/client.ts';
import { invalidate } from '../../api/queries.ts';
import { createFlow } from '../../stores/flow-actions.ts';
import {
  Banner,
  Button,
  Dialog,
  Field,
  IconButton,
  Skeleton,
  TextArea,
  toastError,
  useDebounced,
} from '../../ui/index.ts';
import { chooseFile, importOnDrop, useImportFile } from './file-drop.ts';
import { InspectionReport } from './inspection-report.tsx';

async function inspect(source: File | string, signal: AbortSignal): Promise<Inspection> {
  // A data file that is dropped by mistake stays out of the page's memory.
  if (typeof source !== 'string' && source.size > MAX_FLOW_BYTES) return { ...oversizedFlow(), secretsNeeded: [] };
  const body = typeof source === 'string' ? { text: source } : { text: await source.text(), fileName: source.name };
  return api('inspectFlow', { body, signal });
}

export function ImportDialog({ onClose }: { onClose: () => void }): ReactElement {
  const file = useImportFile();
  const [text, setText] = useState('');
  const [secrets, setSecrets] = useState<ReadonlyMap<string, string>>(new Map());
  const settled = useDebounced(text, 250);
  const source = file ?? settled;
  const hasSource = file !== undefined || settled.trim() !== '';
  const inspection = useQuery({
    queryKey: ['inspectFlow', file ? [file.name, file.size, file.lastModified] : settled],
    queryFn: ({ signal }) => inspect(source, signal),
    enabled: hasSource,
    gcTime: 0,
  });
  const close = (): void => {
    chooseFile(undefined);
    onClose();
  };
  const add = async (flow: Flow): Promise<void> => {
    const { secretsNeeded = [], report } = inspection.data ?? {};
    const id = await createFlow(
      { flow },
      [...secrets].filter(([name, value]) => value && secretsNeeded.includes(name)),
    );
    if (report) await api('keepImportReport', { flow: id, body: report }).catch(toastError);
    invalidate('getImportReport');
    close();
  };
  const flow = file || text === settled ? inspection.data?.flow : undefined;
  return (
    <Dialog
      title="Import a flow"
      description="It is added as a new flow. Nothing starts."
      size="medium"
      onClose={close}
      action={
        <Button variant="primary" disabled={!flow} onClick={() => flow && add(flow).catch(toastError)}>
          Import
        </Button>
      }
    >
      <div className="stack" {...importOnDrop}>
        {file && (
          <div className="row import-file">
            <FileJson size={16} className="muted" />
            <span className="truncate">{file.name}</span>
            <span className="caption grow">{sizeText(file.size)}</span>
            <IconButton small icon={X} label="Choose another file" onClick={() => chooseFile(undefined)} />
          </div>
        )}
        {!hasSource && (
          <label className="import-drop">
            <Upload size={20} className="muted" />
            <span>
              Drop a flow file here, or <span className="link">choose one</span>
            </span>
            <span className="caption">From Millrace, NiFi or Sugarcube</span>
            <input
              type="file"
              className="visually-hidden"
              accept=".json,.xml"
              onChange={({ target }) => chooseFile(target.files?.[0])}
            />
          </label>
        )}
        {!file && (
          <Field label={hasSource ? 'Flow JSON' : 'Or paste its JSON'}>
            {(control) => (
              <TextArea
                {...control}
                className="mono"
                placeholder='{"millrace": 1, …}'
                value={text}
                onChange={({ target }) => setText(target.value)}
              />
            )}
          </Field>
        )}
        {inspection.isLoading && <Skeleton height={160} />}
        {inspection.error && (
          <Banner inset tone="danger">
            <strong>This cannot be imported</strong>
            <p>{inspection.error.message}</p>
          </Banner>
        )}
        {inspection.data && (
          <InspectionReport
            inspection={inspection.data}
            secrets={secrets}
            onSecret={(name, value) => setSecrets(new Map(secrets).set(name, value))}
          />
        )}
      </div>
    </Dialog>
  );
}
