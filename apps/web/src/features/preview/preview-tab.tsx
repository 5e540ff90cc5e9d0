import { inputNames, samplesByInput } from '../../stores/preview/inputs.ts';
import './preview.css';
import { actsAsSource, isFed, own } from '@millrace/flow';
import { ClipboardPaste, Download, EyeOff, FlaskConical, LoaderCircle, MousePointerClick } from 'lucide-react';
import { type ReactElement, useMemo, useState } from 'react';
import { isViewer } from '../../api/caller.ts';
import { RecordViewer, type View } from '../../components/records/record-viewer.tsx';
import { processorName, processorType, runningName } from '../../stores/catalogue.ts';
import type { PreviewRun } from '../../stores/preview/run-preview.ts';
import { useChosenSamples } from '../../stores/preview/samples.ts';
import { reveal, useWorkspace } from '../../stores/workspace.ts';
import { Badge, Button, EmptyState, Pending, Segments } from '../../ui/index.ts';
import { PasteDialog } from './paste-dialog.tsx';
import { PreviewOutput } from './preview-output.tsx';
import { SampleMenu } from './sample-menu.tsx';
import { SaveTestButton } from './save-test-button.tsx';
import type { LivePreview } from './use-preview.ts';

interface ResultProps {
  processor: string;
  preview: PreviewRun;
  live: LivePreview;
  view: View;
}

function Result({ processor, preview, live, view }: ResultProps): ReactElement {
  const draft = useWorkspace((state) => state.draft);
  const chosen = useChosenSamples(processor);
  const [isPasting, setPasting] = useState(false);
  const { input, error, unfetched, sources, fromHistory } = preview;
  const byInput = useMemo(() => samplesByInput(input, inputNames(draft, processor)), [input, draft, processor]);
  const [pickedInput, pickInput] = useState('');
  const inputName = byInput.has(pickedInput) ? pickedInput : [...byInput.keys()][0];
  const shown = byInput.get(inputName ?? '') ?? input;
  const isSource = actsAsSource(draft, processor, processorType(own(draft.processors, processor)?.type));
  const hasResult =
    input.length > 0 ||
    preview.wouldSend !== undefined ||
    Object.values(preview.output).some((records) => records.length > 0);
  const mayFetch = unfetched.length > 0 || Object.keys(sources).length > 0 || (!chosen && error !== undefined);

  const fetchButton = mayFetch && (
    <Button
      small
      icon={Download}
      aria-label="Fetch sample"
      title="Read a few records from the source"
      onClick={live.fetchSample}
    >
      <span className="preview-label">
        Fetch<span className="preview-long"> sample</span>
      </span>
    </Button>
  );
  const remedy = error && error.processor !== processor && (
    <Button small onClick={() => reveal(error.processor)}>
      Open its settings
    </Button>
  );
  const output = (
    <PreviewOutput
      flow={draft}
      processor={processor}
      preview={preview}
      view={view}
      remedy={remedy}
      actions={input.length > 0 && !isSource && <SaveTestButton processor={processor} />}
    />
  );
  const whyNone = (): string => {
    if (unfetched.length > 0) {
      const names = unfetched.map((id) => runningName(draft, id)).join(' and ');
      return `Fetch a few records from ${names}. Nothing is written, and a run still starts where it would have.`;
    }
    if (isSource) return 'It reads no records with these settings.';
    return isFed(draft, processor)
      ? 'No sample reaches this processor. Paste some to try it.'
      : 'Connect an input, or paste samples.';
  };
  const none = (
    <EmptyState icon={FlaskConical} title="No samples yet" action={unfetched.length > 0 && fetchButton}>
      {whyNone()}
    </EmptyState>
  );

  if (isSource && !chosen) {
    return (
      <div className="pane preview-source">
        {hasResult || error ? output : none}
        {(hasResult || error) && (
          <div className="row preview-source-actions">
            {fromHistory && <span className="caption">From history</span>}
            {fetchButton}
          </div>
        )}
      </div>
    );
  }
  return (
    <div className="panes">
      <div className="pane">
        <div className="pane-bar preview-bar">
          {byInput.size > 1 ? (
            <Segments
              small
              aria-label="Input"
              value={inputName}
              onChange={pickInput}
              options={Array.from(byInput, ([value, { length }]) => ({ value, label: `${value} ${length}` }))}
            />
          ) : (
            <>
              <strong>Input</strong>
              <Badge>{input.length}</Badge>
            </>
          )}
          <SampleMenu
            processor={processor}
            origin={chosen?.origin ?? (fromHistory ? 'From history' : 'From upstream')}
          />
          <span className="grow" />
          {(shown.length > 0 || unfetched.length === 0) && fetchButton}
          <Button
            small
            icon={ClipboardPaste}
            aria-label="Paste samples"
            title="Paste samples"
            onClick={() => setPasting(true)}
          >
            <span className="preview-label">Paste</span>
          </Button>
        </div>
        {shown.length > 0 ? <RecordViewer label="Input" records={shown} view={view} /> : none}
      </div>
      {(hasResult || error) && output}
      {isPasting && (
        <PasteDialog
          processor={processor}
          input={inputName}
          samples={chosen?.origin === 'Pasted' ? (byInput.get(inputName ?? '') ?? chosen.samples) : []}
          onClose={() => setPasting(false)}
        />
      )}
    </div>
  );
}

/** Whose preview this is, and whether it is being run again. */
export function PreviewStatus({ live: { processor, isBusy } }: { live: LivePreview }): ReactElement {
  const name = useWorkspace(({ draft }) => processorName(draft, processor ?? ''));
  return (
    <span className="row caption">
      {isBusy && <LoaderCircle size={14} className="spinner" />}
      <span className="truncate">{name}</span>
    </span>
  );
}

export function PreviewTab({ live, view }: { live: LivePreview; view: View }): ReactElement {
  const { processor, query } = live;
  if (isViewer()) {
    return (
      <EmptyState icon={EyeOff} title="A viewer cannot preview">
        A preview runs the processor. Queue and Provenance show the flow's real records.
      </EmptyState>
    );
  }
  if (processor === undefined) {
    return (
      <EmptyState icon={MousePointerClick} title="Select a processor to preview it">
        See sample records before and after it, as you change its settings. Nothing is written.
      </EmptyState>
    );
  }
  if (!query.data) return <Pending query={query} />;
  return (
    <div className="pane" aria-busy={live.isBusy}>
      <Result key={processor} processor={processor} preview={query.data} live={live} view={view} />
    </div>
  );
}
