import type { Hit } from '@millrace/flow/api';
import type { ReactElement, ReactNode } from 'react';
import { useApi } from '../../api/queries.ts';
import { WhereInput } from '../../components/records/where-input.tsx';
import { processorName } from '../../stores/catalogue.ts';
import { PERIODS, type ProvenanceQuery } from '../../stores/provenance/query.ts';
import { type Option, Select } from '../../ui/index.ts';
import { inFlowOrder, useAppliedFlow } from './flow-names.tsx';
import { OUTCOMES } from './wording.tsx';

/** No file or processor can have this id. */
const ANY = '/';
const LISTED_RUNS = 100;

const runOption = (value: string): Option<string> => ({ value, label: `Run ${value}` });

interface ChipProps {
  label: string;
  /** While it is not set, it shows its label alone. */
  short?: boolean;
  value: string | undefined;
  options: Option<string>[];
  /** For a value that is not among the options. */
  optionFor?: (value: string) => Option<string>;
  onChange: (value: string | undefined) => void;
}

function Chip({
  label,
  short,
  value,
  options,
  optionFor = (name) => ({ value: name, label: name }),
  onChange,
}: ChipProps): ReactElement {
  // An address may name what has since been deleted.
  const gone = value === undefined || options.some((option) => option.value === value) ? [] : [optionFor(value)];
  return (
    <span className="search-chip" data-set={value !== undefined}>
      <Select
        aria-label={label}
        value={value ?? (short ? undefined : ANY)}
        placeholder={label}
        options={[{ value: ANY, label: `Any ${label.toLowerCase()}` }, ...options, ...gone]}
        onChange={(chosen) => onChange(chosen === ANY ? undefined : chosen)}
      />
    </span>
  );
}

function labelled(choices: Record<string, { label: string }>): Option<string>[] {
  return Object.entries(choices).map(([value, { label }]) => ({ value, label }));
}

/** The latest runs that history has records of. */
function useRuns(flow: string | undefined, hits: Hit[]): Option<string>[] {
  const { data } = useApi(
    'searchProvenance',
    { query: { flow, limit: 1 } },
    { enabled: flow !== undefined, gcTime: 0 },
  );
  // Runs go on after that was asked.
  const latest = Math.max(...[data?.hits[0], hits[0]].map((hit) => (hit?.flow === flow && hit?.run) || 0));
  return Array.from({ length: Math.min(latest, LISTED_RUNS) }, (_, age) => runOption(`${latest - age}`));
}

interface SearchBarProps {
  query: ProvenanceQuery;
  /** Under the canvas, the flow is the open one. */
  compact: boolean;
  onSearch: (change: ProvenanceQuery) => void;
  /** The hits that are listed. */
  hits: Hit[];
  children: ReactNode;
}

export function SearchBar({ query, compact, hits, onSearch, children }: SearchBarProps): ReactElement {
  const flows = useApi('listFlows', {}, { enabled: !compact }).data ?? [];
  const soleFlow = flows.length === 1 ? flows[0]?.id : undefined;
  const flow = query.flow ?? soleFlow;
  const applied = useAppliedFlow(flow);
  const runs = useRuns(flow, hits);
  return (
    <search className={`pane-bar controls wraps ${compact ? '' : 'search-bar'}`}>
      <WhereInput
        label="Search provenance"
        placeholder={compact ? 'Value, or field = value' : 'Any value, id = 42, or total > 100'}
        autoFocus={!compact}
        value={query.where ?? ''}
        onSearch={(where) => onSearch({ where })}
      />
      {!compact && (
        <Chip
          label="Flow"
          value={query.flow}
          options={flows.map(({ id, name }) => ({ value: id, label: name }))}
          onChange={(chosen) => onSearch({ flow: chosen, processor: undefined, run: undefined })}
        />
      )}
      {applied && (
        <Chip
          label="Processor"
          short={compact}
          value={query.processor}
          options={inFlowOrder(applied).map((id) => ({ value: id, label: processorName(applied, id) }))}
          onChange={(processor) => onSearch({ flow, processor })}
        />
      )}
      {(runs.length > 0 || query.run) && (
        <Chip
          label="Run"
          short={compact}
          value={query.run}
          options={runs}
          optionFor={runOption}
          onChange={(run) => onSearch({ flow, run })}
        />
      )}
      <Chip
        label="Outcome"
        short={compact}
        value={query.outcome}
        options={labelled(OUTCOMES)}
        onChange={(outcome) => onSearch({ outcome })}
      />
      <Chip
        label="Time"
        short={compact}
        value={query.period}
        options={labelled(PERIODS)}
        onChange={(period) => onSearch({ period })}
      />
      <span className="row search-actions">{children}</span>
    </search>
  );
}
