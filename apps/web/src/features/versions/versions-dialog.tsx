import './versions.css';
import { emptyFlow, type Flow } from '@millrace/flow';
import type { Version } from '@millrace/flow/api';
import { Download, History } from 'lucide-react';
import { RadioGroup } from 'radix-ui';
import { type ReactElement, useMemo, useState } from 'react';
import { useApi } from '../../api/queries.ts';
import { edit, unappliedChanges, undo } from '../../stores/draft/draft.ts';
import { useWorkspace } from '../../stores/workspace.ts';
import { Badge, Button, Dialog, Pending, plural, Select, TimeAgo, toast } from '../../ui/index.ts';
import { exportFlow } from '../import-export/export-commands.ts';
import { Comparison } from './comparison.tsx';

/** A version's number as text, or one of these. */
const DRAFT = 'draft';
const NOTHING = 'nothing';

function nameOf(version: string): string {
  return { [DRAFT]: 'Your draft', [NOTHING]: 'An empty flow' }[version] ?? `Version ${version}`;
}

function useFlowAt(version: string): { flow: Flow | undefined; error: Error | null; refetch: () => unknown } {
  const { flowId, draft } = useWorkspace.getState();
  const isSaved = version !== DRAFT && version !== NOTHING;
  const options = { enabled: isSaved, staleTime: Number.POSITIVE_INFINITY };
  const { data, error, refetch } = useApi('getVersion', { flow: flowId, version }, options);
  return { flow: version === DRAFT ? draft : data?.flow, error, refetch };
}

function VersionItem({ version, isApplied }: { version: Version; isApplied: boolean }): ReactElement {
  return (
    <RadioGroup.Item className="version-item" value={String(version.version)}>
      <span className="row">
        <strong className="grow">Version {version.version}</strong>
        {isApplied && <Badge tone="ok">Applied</Badge>}
      </span>
      {version.message && <span className="version-message">{version.message}</span>}
      <span className="caption truncate">
        <TimeAgo time={version.time} /> · {version.author}
      </span>
    </RadioGroup.Item>
  );
}

function Browser({ versions, onClose }: { versions: Version[]; onClose: () => void }): ReactElement {
  const flowId = useWorkspace((state) => state.flowId);
  const unapplied = useWorkspace(unappliedChanges);
  const all = [...(unapplied > 0 ? [DRAFT] : []), ...versions.map(({ version }) => String(version))];
  const [choice, setChoice] = useState<{ shown?: string; base?: string }>({});
  const shown = choice.shown ?? all[0] ?? DRAFT;
  const previous = all[all.indexOf(shown) + 1] ?? NOTHING;
  const base = choice.base ?? previous;
  const [after, before] = [useFlowAt(shown), useFlowAt(base)];
  const { flow } = after;
  const earlier = useMemo(
    () => (base === NOTHING && flow ? { ...emptyFlow(flow.name), description: flow.description } : before.flow),
    [base, flow, before.flow],
  );
  const restore = (restored: Flow): void => {
    edit(`Restore version ${shown}`, () => restored);
    onClose();
    toast(`Version ${shown} is now your draft. Apply it to run it.`, { label: 'Undo', run: undo });
  };
  return (
    <div className="panes versions">
      <RadioGroup.Root
        className="version-list"
        aria-label="Versions"
        value={shown}
        onValueChange={(chosen) => setChoice({ shown: chosen })}
      >
        {unapplied > 0 && (
          <RadioGroup.Item className="version-item" value={DRAFT}>
            <strong>Your draft</strong>
            <span className="caption">{plural(unapplied, 'unapplied change')}</span>
          </RadioGroup.Item>
        )}
        {versions.map((version, index) => (
          <VersionItem key={version.version} version={version} isApplied={index === 0} />
        ))}
      </RadioGroup.Root>
      <div className="pane">
        <div className="pane-bar version-bar">
          <strong>{nameOf(shown)}</strong>
          <span className="muted">compared with</span>
          <Select
            aria-label="Compared with"
            style={{ width: 148 }}
            value={base}
            options={[...new Set([...all, previous])]
              .filter((it) => it !== shown)
              .map((value) => ({ value, label: nameOf(value) }))}
            onChange={(chosen) => setChoice({ shown, base: chosen })}
          />
          <span className="grow" />
          <Button
            icon={Download}
            disabled={!flow}
            onClick={() => flow && exportFlow(flow, `${flowId}-${shown === DRAFT ? DRAFT : `v${shown}`}`)}
          >
            Export
          </Button>
          <Button
            acts
            variant="primary"
            icon={History}
            disabled={!flow || shown === all[0]}
            onClick={() => flow && restore(flow)}
          >
            Restore as draft
          </Button>
        </div>
        {flow && earlier ? <Comparison before={earlier} after={flow} /> : <Pending query={flow ? before : after} />}
      </div>
    </div>
  );
}

export function VersionsDialog({ onClose }: { onClose: () => void }): ReactElement {
  const versions = useApi('listVersions', { flow: useWorkspace((state) => state.flowId) }, { gcTime: 0 });
  return (
    <Dialog title="Versions" size="large" onClose={onClose}>
      {versions.data ? <Browser versions={versions.data} onClose={onClose} /> : <Pending query={versions} />}
    </Dialog>
  );
}
