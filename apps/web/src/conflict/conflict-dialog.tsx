import { type Clash, changedParts, type Flow, mergeFlows } from '@millrace/flow';
import { stringify } from '@millrace/records';
import { GitMerge } from 'lucide-react';
import { type ReactElement, useState } from 'react';
import { closeDialog, openDialog } from '../app/dialogs.ts';
import { catalogue, inWords } from '../catalogue/catalogue.ts';
import { Banner, Button, ChoiceCard, Dialog, toast } from '../ui/index.ts';
import { showDraft } from '../workspace/draft.ts';
import { askToDiscard } from '../workspace/flow-commands.ts';
import { useWorkspace } from '../workspace/store.ts';

/** A place in a flow, in the names that any of these versions gives it. */
function placeName([section = '', id = '', ...rest]: string[], flows: Flow[]): string {
  const named = (items: 'processors' | 'services', key: string): string =>
    flows.map((flow) => flow[items][key]?.name).find(Boolean) ?? key;
  if (section === 'connections')
    return id
      .split('>')
      .map((end) => named('processors', end))
      .join(' → ');
  if (section === 'layout') return id === 'positions' ? 'Positions' : `A ${id.slice(0, -1)}`;
  const owner = section === 'processors' || section === 'services' ? [named(section, id)] : [inWords(section), id];
  return [...owner, ...rest.filter((step) => step !== 'config').map(inWords)].filter(Boolean).join(' › ');
}

function valueText(value: unknown): string {
  if (value === undefined) return 'Removed';
  const text = typeof value === 'string' ? value : stringify(value);
  return text.length > 200 ? `${text.slice(0, 199)}…` : text;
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
                  <code>{valueText(clash[side])}</code>
                </ChoiceCard>
              ))}
            </div>
          </fieldset>
        ))}
      </div>
    </Dialog>
  );
}
