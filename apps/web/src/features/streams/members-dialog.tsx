import { PREFIX_LINES } from '@millrace/records/rdf-text';
import { keepPreviousData } from '@tanstack/react-query';
import { Copy } from 'lucide-react';
import { type ReactElement, useState } from 'react';
import { useApi } from '../../api/queries.ts';
import { copyText } from '../../components/records/field-menu.ts';
import { TextLines } from '../../components/records/record-viewer.tsx';
import { Dialog, formatCount, IconButton, Pager, Pending } from '../../ui/index.ts';

const PAGE_MEMBERS = 50;

interface MembersDialogProps {
  place: { flow: string; processor: string; stream: string };
  fragment: string;
  name: string;
  onClose(): void;
}

/** The members of one page of a stream, and the statements of the chosen one. */
export function MembersDialog({ place, fragment, name, onClose }: MembersDialogProps): ReactElement {
  const { flow, processor, stream } = place;
  const [offset, setOffset] = useState(0);
  const [chosen, setChosen] = useState<string>();
  const query = { stream, fragment, offset, limit: PAGE_MEMBERS };
  const listing = useApi('listMembers', { flow, processor, query }, { placeholderData: keepPreviousData, gcTime: 0 });
  const { members = [], total = 0 } = listing.data ?? {};
  const shown = members.find(({ id }) => id === chosen) ?? members[0];
  const rdf = shown?.rdf;
  return (
    <Dialog title={`Members of ${name}`} size="large" onClose={onClose}>
      {shown ? (
        <div className="panes">
          <div className="pane member-list">
            <div className="pane-bar">
              <span className="muted grow">
                {formatCount(offset + 1)}–{formatCount(offset + members.length)} of {formatCount(total)}
              </span>
              <Pager
                small
                labels={['Previous members', 'Next members']}
                onPrevious={offset > 0 && (() => setOffset(offset - PAGE_MEMBERS))}
                onNext={offset + PAGE_MEMBERS < total && (() => setOffset(offset + PAGE_MEMBERS))}
              />
            </div>
            <ul aria-label="Members">
              {members.map(({ id }) => (
                <li key={id}>
                  <button type="button" className="mono" aria-pressed={id === shown.id} onClick={() => setChosen(id)}>
                    {id}
                  </button>
                </li>
              ))}
            </ul>
          </div>
          <div className="pane">
            <div className="pane-bar">
              <strong className="mono truncate grow">{shown.id}</strong>
              {rdf && (
                <IconButton
                  small
                  icon={Copy}
                  label="Copy the member"
                  onClick={() => copyText(PREFIX_LINES + rdf, 'the member')}
                />
              )}
            </div>
            {rdf ? (
              <TextLines key={shown.id} wraps label="Statements" lines={rdf.trimEnd().split('\n')} />
            ) : (
              <p className="muted record-blank">The page lists this member, but none of its statements are stored.</p>
            )}
          </div>
        </div>
      ) : listing.data ? (
        <p className="muted record-blank">This page has no members now.</p>
      ) : (
        <Pending query={listing} />
      )}
    </Dialog>
  );
}
