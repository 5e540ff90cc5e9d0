import { type ReactElement, type ReactNode, useMemo, useState } from 'react';
import { type Tab, Tabs } from '../../ui/index.ts';
import type { FieldChoice } from './record-tree.tsx';
import { RecordViewer } from './record-viewer.tsx';

interface RecordDetailProps {
  record: string;
  attributes: Record<string, string>;
  choice?: FieldChoice;
  /** A line above the fields. */
  hint?: ReactNode;
  moreTabs?: Tab<string>[];
  actions?: ReactNode;
}

/** One record: its fields, its text and its attributes. */
export function RecordDetail({
  record,
  attributes,
  choice,
  hint,
  moreTabs = [],
  actions,
}: RecordDetailProps): ReactElement {
  const [tab, setTab] = useState('fields');
  const records = useMemo(() => [{ record }], [record]);
  const entries = Object.entries(attributes);
  return (
    <Tabs
      label="Views of the record"
      value={tab}
      onChange={setTab}
      actions={actions}
      tabs={[
        {
          value: 'fields',
          label: 'Fields',
          content: (
            <div className="pane">
              {hint}
              <RecordViewer label="Fields" view="tree" records={records} choice={choice} />
            </div>
          ),
        },
        { value: 'raw', label: 'Raw', content: <RecordViewer label="Raw record" view="raw" records={records} /> },
        {
          value: 'attributes',
          label: 'Attributes',
          content:
            entries.length > 0 ? (
              <dl className="record-attributes mono">
                {entries.map(([name, text]) => (
                  <div key={name}>
                    <dt className="muted">{name}</dt>
                    <dd>{text}</dd>
                  </div>
                ))}
              </dl>
            ) : (
              <p className="record-blank muted">
                None. Attributes are notes about a record, such as its file and line.
              </p>
            ),
        },
        ...moreTabs,
      ]}
    />
  );
}
