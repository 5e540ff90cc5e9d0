import './import.css';
import { FileText } from 'lucide-react';
import { type ReactElement, useState } from 'react';
import { isViewer } from '../../api/caller.ts';
import { useApi } from '../../api/queries.ts';
import { useWorkspace } from '../../stores/workspace.ts';
import { Button, Dialog } from '../../ui/index.ts';
import { ConversionReport } from './conversion-report.tsx';

/** Opens the report of the open flow's import, if it was converted from another program's. */
export function ImportReportButton(): ReactElement | null {
  const flow = useWorkspace((state) => state.flowId);
  const name = useWorkspace(({ draft }) => draft.name);
  const [isOpen, setOpen] = useState(false);
  const report = useApi('getImportReport', { flow }, { enabled: !isViewer(), gcTime: 0 }).data?.report;
  if (!report) return null;
  return (
    <>
      <Button small icon={FileText} style={{ alignSelf: 'start' }} onClick={() => setOpen(true)}>
        Import report
      </Button>
      {isOpen && (
        <Dialog
          title="Import report"
          description="As it was when the flow was imported."
          size="medium"
          onClose={() => setOpen(false)}
        >
          <div className="stack">
            <ConversionReport report={report} name={name} />
          </div>
        </Dialog>
      )}
    </>
  );
}
