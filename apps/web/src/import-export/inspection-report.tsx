import { type Flow, formatPlace, isError, type Problem } from '@millrace/flow';
import type { Inspection } from '@millrace/flow/api';
import type { ReactElement } from 'react';
import { processorType, serviceType } from '../catalogue/catalogue.ts';
import { FlowPicture } from '../picture/flow-picture.tsx';
import { Banner, Field, Input, plural, type Tone } from '../ui/index.ts';

const FIRST_PROBLEMS = 8;

function ProblemBanner({
  tone,
  title,
  problems,
}: {
  tone: Tone;
  title: string;
  problems: Problem[];
}): ReactElement | null {
  if (problems.length === 0) return null;
  return (
    <Banner inset tone={tone}>
      <strong>{title}</strong>
      <ul>
        {problems.slice(0, FIRST_PROBLEMS).map(({ path, message, line }) => (
          <li key={`${formatPlace(path)} ${message}`}>
            {line !== undefined && <span className="muted">Line {line}: </span>}
            {message}
          </li>
        ))}
        {problems.length > FIRST_PROBLEMS && <li className="muted">and {problems.length - FIRST_PROBLEMS} more</li>}
      </ul>
    </Banner>
  );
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
  const { flow, problems, secretsNeeded } = inspection;
  if (!flow) return <ProblemBanner tone="danger" title="This cannot be imported" problems={problems} />;
  const isUnknownType = ({ path: [section, id = '', key] }: Problem): boolean =>
    key === 'type' &&
    (section === 'services' ? !serviceType(flow.services[id]?.type) : !processorType(flow.processors[id]?.type));
  const unknown = problems.filter(isUnknownType);
  const missing = problems.filter(({ code }) => code === 'unknown_service');
  const isAboutSecret = ({ code, message }: Problem): boolean =>
    code === 'parameter_without_value' && secretsNeeded.some((name) => message.includes(name));
  const others = problems.filter((it) => isError(it) && !isAboutSecret(it) && ![...unknown, ...missing].includes(it));
  const marked = [...unknown, ...missing, ...others].filter(({ path }) => path[0] === 'processors');
  return (
    <>
      <div className="import-flow">
        <div className="picture-frame">
          <FlowPicture flow={flow} tints={new Map(marked.map(({ path }) => [String(path[1]), 'danger']))} />
        </div>
        <div className="row">
          <strong className="truncate grow">{flow.name}</strong>
          <span className="caption">{contents(flow)}</span>
        </div>
      </div>
      <ProblemBanner tone="warn" title="Unknown types: they are kept, but cannot run here" problems={unknown} />
      <ProblemBanner tone="warn" title="Missing services" problems={missing} />
      <ProblemBanner tone="warn" title="To mend before it can start" problems={others} />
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
