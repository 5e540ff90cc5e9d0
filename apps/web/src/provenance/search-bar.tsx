import type { ReactElement, ReactNode } from 'react';
import { useApi } from '../api/queries.ts';
import { processorName } from '../catalogue/catalogue.ts';
import { WhereInput } from '../records/where-input.tsx';
import { type Option, Select } from '../ui/index.ts';
import { inFlowOrder, useAppliedFlow } from './flow-names.tsx';
import { PERIODS, type ProvenanceQuery } from './query.ts';
import { OUTCOMES } from './wording.tsx';

/** No file or processor can have this id. */
const ANY = '/';

interface ChipProps {
  label: string;
  value: string | undefined;
  options: Option<string>[];
  onChange: (value: string | undefined) => void;
}

function Chip({ label, value, options, onChange }: ChipProps): ReactElement {
  // An address may name what has since been deleted.
  const gone = value === undefined || options.some((option) => option.value === value) ? [] : [{ value, label: value }];
  return (
    <span className="search-chip" data-set={value !== undefined}>
      <Select
        aria-label={label}
        value={value ?? ANY}
        options={[{ value: ANY, label: `Any ${label.toLowerCase()}` }, ...options, ...gone]}
        onChange={(chosen) => onChange(chosen === ANY ? undefined : chosen)}
      />
    </span>
  );
}

function labelled(choices: Record<string, { label: string }>): Option<string>[] {
  return Object.entries(choices).map(([value, { label }]) => ({ value, label }));
}

interface SearchBarProps {
  query: ProvenanceQuery;
  /** Under the canvas, the flow is the open one. */
  compact: boolean;
  onSearch: (change: ProvenanceQuery) => void;
  children: ReactNode;
}

export function SearchBar({ query, compact, onSearch, children }: SearchBarProps): ReactElement {
  const flows = useApi('listFlows', {}, { enabled: !compact }).data ?? [];
  const soleFlow = flows.length === 1 ? flows[0]?.id : undefined;
  const flow = query.flow ?? soleFlow;
  const applied = useAppliedFlow(flow);
  return (
    <search className={`pane-bar controls ${compact ? '' : 'search-bar'}`}>
      <WhereInput
        label="Search provenance"
        placeholder={compact ? 'Value, or field = value' : 'Any value, or customer.id = 42'}
        autoFocus={!compact}
        value={query.where ?? ''}
        onSearch={(where) => onSearch({ where })}
      />
      {!compact && (
        <Chip
          label="Flow"
          value={query.flow}
          options={flows.map(({ id, name }) => ({ value: id, label: name }))}
          onChange={(chosen) => onSearch({ flow: chosen, processor: undefined })}
        />
      )}
      {applied && (
        <Chip
          label="Processor"
          value={query.processor}
          options={inFlowOrder(applied).map((id) => ({ value: id, label: processorName(applied, id) }))}
          onChange={(processor) => onSearch({ flow, processor })}
        />
      )}
      <Chip
        label="Outcome"
        value={query.outcome}
        options={labelled(OUTCOMES)}
        onChange={(outcome) => onSearch({ outcome })}
      />
      <Chip label="Time" value={query.period} options={labelled(PERIODS)} onChange={(period) => onSearch({ period })} />
      <span className="grow" />
      {children}
    </search>
  );
}
