import { changedParts } from '@millrace/flow';
import { FileClock, X } from 'lucide-react';
import { type ReactElement, useEffect, useState } from 'react';
import { unappliedChanges } from '../../stores/draft/draft.ts';
import { type LocalDraft, otherDrafts } from '../../stores/draft/local-draft.ts';
import { openFlow } from '../../stores/draft/sync.ts';
import { useWorkspace } from '../../stores/workspace.ts';
import { Banner, Button, confirm, IconButton, TimeAgo, toastError } from '../../ui/index.ts';

/** Offers the draft that another tab has, or left when it was closed. It is never taken over unasked. */
export function OtherDraftBanner(): ReactElement | null {
  const saved = useWorkspace((state) => state.saved);
  const hasOwn = useWorkspace((state) => unappliedChanges(state) > 0);
  const [drafts, setDrafts] = useState(() => otherDrafts(saved));
  const forget = ({ key }: LocalDraft): void => setDrafts((all) => all.filter((it) => it.key !== key));
  useEffect(() => {
    // A tab that goes on with its draft is open, and needs no help from this one.
    const onStorage = ({ key }: StorageEvent): void => setDrafts((all) => all.filter((it) => it.key !== key));
    addEventListener('storage', onStorage);
    return () => removeEventListener('storage', onStorage);
  }, []);
  const offered = hasOwn ? undefined : drafts.find(({ draft }) => changedParts(saved.flow, draft).length > 0);
  if (!offered) return null;

  const open = async (): Promise<void> => {
    await openFlow(saved.id, new AbortController().signal, offered).then(() => forget(offered), toastError);
  };
  const discard = async (): Promise<void> => {
    const message = 'Its changes are lost, unless a tab is still showing them.';
    if (!(await confirm({ title: 'Discard the other draft?', message, action: 'Discard', danger: true }))) return;
    localStorage.removeItem(offered.key);
    forget(offered);
  };
  return (
    <Banner
      icon={FileClock}
      actions={
        <>
          <Button small onClick={open}>
            Open it here
          </Button>
          <Button small onClick={discard}>
            Discard it
          </Button>
          <IconButton small icon={X} label="Leave it" onClick={() => forget(offered)} />
        </>
      }
    >
      <strong>Another tab kept a draft of this flow</strong>
      {offered.editedAt !== undefined && (
        <>
          {' '}
          <TimeAgo time={offered.editedAt} />
        </>
      )}
      . This page shows the saved version.
    </Banner>
  );
}
