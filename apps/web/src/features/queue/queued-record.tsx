import { isHeldQueue, queueOwner } from '@millrace/flow';
import type { QueuedRecord } from '@millrace/flow/api';
import { Copy, Download, FlaskConical, Route, Trash2, X } from 'lucide-react';
import type { ReactElement } from 'react';
import { copyText } from '../../components/records/field-menu.ts';
import { RecordDetail } from '../../components/records/record-detail.tsx';
import { previewOn, queuedAsSamples } from '../../stores/preview/samples.ts';
import { showInPanel } from '../../stores/provenance/panel-state.ts';
import { Banner, Button, downloadText, IconButton, MoreMenu } from '../../ui/index.ts';
import { remove, retry } from './queue-actions.ts';

interface QueuedRecordProps {
  flow: string;
  queue: string;
  queued: QueuedRecord;
  onClose: () => void;
}

export function QueuedRecordPane({ flow, queue, queued, onClose }: QueuedRecordProps): ReactElement {
  const { key, id, record, attributes, position } = queued;
  const error = attributes['error.message'];
  const retryButton = isHeldQueue(queue) && (
    <Button acts small onClick={() => retry(queue, [key])}>
      Retry
    </Button>
  );
  const actions = (
    <span className="row queue-record-actions">
      <IconButton
        acts
        small
        icon={FlaskConical}
        label="Use as sample"
        onClick={() =>
          previewOn(queueOwner(queue), { origin: 'From a queue', samples: queuedAsSamples(queue, [queued]) })
        }
      />
      <IconButton small icon={Route} label="Show its story" onClick={() => showInPanel(flow, { record: id })} />
      <MoreMenu
        small
        label="More for this record"
        items={[
          { label: 'Copy', icon: Copy, onSelect: () => copyText(record, 'the record') },
          { label: 'Download', icon: Download, onSelect: () => downloadText(record, `record-${position}.json`) },
          'separator',
          { label: 'Remove', icon: Trash2, danger: true, acts: true, onSelect: () => remove(queue, [key]) },
        ]}
      />
      <IconButton small icon={X} label="Close the record" onClick={onClose} />
    </span>
  );
  return (
    <section className="pane queue-record" aria-label={`Record ${position}`}>
      {error && (
        <Banner tone="danger" actions={retryButton}>
          {error}
        </Banner>
      )}
      <RecordDetail record={record} attributes={attributes} actions={actions} />
    </section>
  );
}
