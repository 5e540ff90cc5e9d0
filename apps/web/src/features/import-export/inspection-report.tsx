import {
  type Flow,
  isError,
  isWithin,
  own,
  type Problem,
  parameterUses,
  partsOf,
  REPORTED_PROBLEMS,
  serviceUses,
} from '@millrace/flow';
import type { Inspection } from '@millrace/flow/api';
import type { ReactElement } from 'react';
import { FlowPicture } from '../../components/flow-picture.tsx';
import { catalogue } from '../../stores/catalogue.ts';
import { Banner, Field, Input, plural, type Tone } from '../../ui/index.ts';
import { ConversionReport } from './conversion-report.tsx';

const FIRST_LINES = 8;

function Findings({ tone, title, lines }: { tone: Tone; title: string; lines: string[] }): ReactElement | null {
  const distinct = [...new Set(lines)];
  if (distinct.length === 0) return null;
  return (
    <Banner inset tone={tone}>
      <strong>{title}</strong>
      <ul>
        {distinct.slice(0, FIRST_LINES).map((line) => (
          <li key={line}>{line}</li>
        ))}
        {distinct.length > FIRST_LINES && <li className="muted">and {distinct.length - FIRST_LINES} more</li>}
      </ul>
    </Banner>
  );
}

function withLine({ line, message }: Problem): string {
  return line === undefined || line === 1 ? message : `Line ${line}: ${message}`;
}

function contents({ processors, connections, services }: Flow): string {
  const serviceCount = Object.keys(services).length;
  return [
    plural(Object.keys(processors).length, 'processor'),
    plural(connections.length, 'connection'),
    ...(serviceCount > 0 ? [plural(serviceCount, 'service')] : []),
  ].join(' · ');
}

interface InspectionReportProps {
  inspection: Inspection;
  secrets: ReadonlyMap<string, string>;
  onSecret: (name: string, value: string) => void;
}

/** What a file holds and what it lacks, before anything is added. */
export function InspectionReport({ inspection, secrets, onSecret }: InspectionReportProps): ReactElement | null {
  const { flow, problems, secretsNeeded, report } = inspection;
  if (!flow) return <Findings tone="danger" title="This cannot be imported" lines={problems.map(withLine)} />;
  const unknown = partsOf(flow, catalogue()).filter(({ schema }) => !schema);
  const missing = serviceUses(flow, catalogue()).filter(({ service }) => !own(flow.services, service));
  const secretUses = parameterUses(flow).filter(({ name }) => secretsNeeded.includes(name));
  const explained = [
    ...unknown.map(({ section, id }) => [section, id]),
    ...[...missing, ...secretUses].map(({ path }) => path),
  ];
  const others = problems.filter((it) => isError(it) && !explained.some((place) => isWithin(it.path, place)));
  const marked = [
    ...unknown.map(({ id }) => id),
    ...missing.map(({ by }) => by.id),
    ...others.map(({ path }) => String(path[1])),
  ];
  return (
    <>
      <div className="import-flow">
        <div className="picture-frame">
          <FlowPicture flow={flow} tints={new Map(marked.map((id) => [id, 'warn']))} />
        </div>
        <div className="row">
          <strong className="truncate grow">{flow.name}</strong>
          <span className="caption">{contents(flow)}</span>
        </div>
      </div>
      {report ? (
        <ConversionReport report={report} name={flow.name} />
      ) : (
        <Findings
          tone="warn"
          title="Unknown types"
          lines={unknown.map(
            ({ label, item }) => `${label} has the type ${item.type}. It is kept, but cannot run here.`,
          )}
        />
      )}
      <Findings
        tone="warn"
        title="Missing services"
        lines={missing.map(
          ({ by, service }) =>
            `${by.label} uses "${service}", which is not in the file. Choose or make one after importing.`,
        )}
      />
      <Findings
        tone="warn"
        title="To fix before it can start"
        lines={others.filter(({ code }) => !report || !REPORTED_PROBLEMS.includes(code)).map(({ message }) => message)}
      />
      {secretsNeeded.length > 0 && (
        <fieldset className="stack tight">
          <legend>
            <strong>Secrets to supply</strong>{' '}
            <span className="muted">now or later. A flow file never holds them.</span>
          </legend>
          {secretsNeeded.map((name) => (
            <Field key={name} label={name} help={flow.parameters[name]?.description}>
              {(control) => (
                <Input
                  {...control}
                  type="password"
                  autoComplete="new-password"
                  value={secrets.get(name) ?? ''}
                  onChange={({ target }) => onSecret(name, target.value)}
                />
              )}
            </Field>
          ))}
        </fieldset>
      )}
    </>
  );
}
