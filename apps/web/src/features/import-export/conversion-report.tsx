import { type Finding, type ImportReport, reportLines, reportSections } from '@millrace/flow';
import { Download } from 'lucide-react';
import type { ReactElement } from 'react';
import { Banner, Button, downloadText, type Tone } from '../../ui/index.ts';

const TONES: Record<Finding['kind'], Tone> = { manual: 'warn', differs: 'accent', converted: 'ok' };

/** What became of each part of another program's flow. */
export function ConversionReport({ report, name }: { report: ImportReport; name: string }): ReactElement {
  return (
    <>
      <div className="row">
        <span className="muted grow">Converted from a {report.source}.</span>
        <Button icon={Download} onClick={() => downloadText(reportLines(report).join('\n'), `${name} report.md`)}>
          Save report
        </Button>
      </div>
      {reportSections(report).map(({ kind, title, lines }) => (
        <Banner key={kind} inset tone={TONES[kind]}>
          <details className="import-findings" open={kind === 'manual'}>
            <summary>
              <strong>{title}</strong> <span className="muted">{lines.length}</span>
            </summary>
            <ul>
              {lines.map((line) => (
                <li key={line}>{line}</li>
              ))}
            </ul>
          </details>
        </Banner>
      ))}
    </>
  );
}
