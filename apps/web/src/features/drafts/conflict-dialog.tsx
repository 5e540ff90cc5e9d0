import {
  type Clash,
  carriedBy,
  changedParts,
  type Flow,
  isJsonObject,
  mergeFlows,
  own,
  ownSecrets,
  type Wiring,
  withoutSecretMarks,
} from '@millrace/flow';
import { stringify } from '@millrace/records';
import { GitMerge } from 'lucide-react';
import { type ReactElement, useState } from 'react';
import { catalogue, humanize } from '../../stores/catalogue.ts';
import { closeDialog, openDialog } from '../../stores/dialogs.ts';
import { askToDiscard, showDraft } from '../../stores/draft/draft.ts';
import { openService, select, useWorkspace } from '../../stores/workspace.ts';
import { Banner, Button, ChoiceCard, Dialog, toast } from '../../ui/index.ts';

function nameIn(flows: Flow[], section: 'processors' | 'services', id: string): string {
  return flows.map((flow) => own(flow[section], id)?.name).find(Boolean) ?? id;
}

/** A place in a flow, in the names that any of these versions gives it. */
function placeName([section = '', id = '', ...rest]: string[], flows: Flow[]): string {
  if (section === 'connections' || section === 'wiring')
    return id
      .split('>')
      .map((end) => nameIn(flows, 'processors', end))
      .join(' → ');
  if (section === 'layout') return id === 'positions' ? 'Positions' : `A ${id.slice(0, -1)}`;
  const setting = section === 'parameters' && flows.map((flow) => ownSecrets(flow).get(id)).find(Boolean);
  if (setting) return placeName(setting.path.slice(0, 2).map(String), flows);
  const owner =
    section === 'processors' || section === 'services' ? [nameIn(flows, section, id)] : [humanize(section), id];
  const steps = rest.filter((step) => step !== 'config' && step !== 'stored');
  return [...owner, ...steps.map(humanize)].filter(Boolean).join(' › ');
}

/** All of it, since what is not chosen is lost. */
function wiringText({ processors, connections }: Wiring, flows: Flow[]): string {
  const name = (id: string): string => nameIn(flows, 'processors', id);
  const links = connections.map((connection) => {
    const { from, to, input, limit, limitBytes } = connection;
    const details = [
      ...carriedBy(connection).filter((it) => it !== 'success'),
      input && `into ${input}`,
      limit && `limit ${limit}`,
      limitBytes,
    ];
    const about = details.filter(Boolean).join(', ');
    return `${name(from)} → ${name(to)}${about && ` (${about})`}`;
  });
  const only = processors.length > 0 ? [`Only here: ${processors.map(name).join(', ')}`] : [];
  return [...links, ...only].join('\n') || 'Removed';
}

function sideText({ path, ...sides }: Clash, side: 'mine' | 'theirs', flows: Flow[]): string {
  const value = sides[side];
  if (value === undefined) return 'Removed';
  if (path[0] === 'wiring') return wiringText(value as Wiring, flows);
  const whose = side === 'mine' ? 'your' : 'their';
  if (path[2] === 'stored' && isJsonObject(value)) return String(value.address ?? `With ${whose} value`);
  const marked = typeof value === 'string' ? value : stringify(value);
  const text = withoutSecretMarks(marked, '***');
  return (text.length > 200 ? `${text.slice(0, 199)}…` : text) + (text === marked ? '' : `\nwith ${whose} secret`);
}

export function ConflictBanner(): ReactElement | null {
  const version = useWorkspace(({ newer }) => newer?.version);
  if (version === undefined) return null;
  return (
    <Banner
      tone="warn"
      icon={GitMerge}
      actions={
        <Button small onClick={() => openDialog('conflict')}>
          Review and merge
        </Button>
      }
    >
      <strong>Version {version} was saved elsewhere while you were editing.</strong> Your changes are kept.
    </Banner>
  );
}

export function ConflictDialog(): ReactElement | null {
  const { saved, draft, newer } = useWorkspace();
  const [choices, setChoices] = useState<Record<string, 'mine' | 'theirs'>>({});
  if (!newer) return null;
  const flows = [draft, newer.flow, saved.flow];
  const clashes: (Clash & { key: string })[] = [];
  const merged = mergeFlows({ base: saved.flow, mine: draft, theirs: newer.flow }, catalogue(), (clash) => {
    const key = stringify([clash.path, clash.theirs]);
    clashes.push({ ...clash, key });
    return choices[key] ?? 'theirs';
  });
  // It has the ids that my new processors get.
  const allMine = mergeFlows({ base: saved.flow, mine: draft, theirs: newer.flow }, catalogue(), () => 'mine');
  const summary = (flow: Flow): string =>
    [...new Set(changedParts(saved.flow, flow).map((path) => placeName(path, flows)))].join(', ') || 'Nothing';
  const merge = (): void => {
    showDraft({
      saved: newer,
      newer: undefined,
      draft: merged,
      past: [{ label: 'Merge my changes', flow: newer.flow }],
      future: [],
    });
    // An id that I had selected may now be that of something of theirs.
    select({});
    openService(undefined);
    closeDialog();
    toast('Merged into your draft. Apply it when you are ready.');
  };
  return (
    <Dialog
      size="medium"
      title="This flow was changed elsewhere"
      description={`Version ${newer.version} was saved while you were editing version ${saved.version}. Merging keeps both sets of changes.`}
      onClose={closeDialog}
      footer={
        <>
          <Button
            variant="ghost"
            style={{ marginRight: 'auto' }}
            onClick={() => {
              closeDialog();
              void askToDiscard();
            }}
          >
            Discard my changes
          </Button>
          <Button onClick={closeDialog}>Later</Button>
          <Button
            data-autofocus
            variant="primary"
            icon={GitMerge}
            disabled={clashes.some(({ key }) => !choices[key])}
            onClick={merge}
          >
            Merge
          </Button>
        </>
      }
    >
      <div className="stack">
        <div className="choice-cards">
          <div className="grow">
            <h3>They changed</h3>
            <p className="muted">{summary(newer.flow)}</p>
          </div>
          <div className="grow">
            <h3>You changed</h3>
            <p className="muted">{summary(draft)}</p>
          </div>
        </div>
        {clashes.length > 0 && (
          <Banner inset tone="warn">
            You both changed the following. Choose which to keep.
          </Banner>
        )}
        {clashes.map((clash) => (
          <fieldset key={clash.key}>
            <legend className="field-label" style={{ marginBottom: 4 }}>
              {placeName(clash.path, flows)}
            </legend>
            <div className="choice-cards">
              {(['theirs', 'mine'] as const).map((side) => (
                <ChoiceCard
                  key={side}
                  name={clash.key}
                  title={side === 'mine' ? 'Keep mine' : 'Keep theirs'}
                  checked={choices[clash.key] === side}
                  onChoose={() => setChoices({ ...choices, [clash.key]: side })}
                >
                  <code style={{ whiteSpace: 'pre-line', overflowWrap: 'anywhere' }}>
                    {sideText(clash, side, side === 'mine' ? [allMine, ...flows] : [newer.flow, ...flows])}
                  </code>
                </ChoiceCard>
              ))}
            </div>
          </fieldset>
        ))}
      </div>
    </Dialog>
  );
}
