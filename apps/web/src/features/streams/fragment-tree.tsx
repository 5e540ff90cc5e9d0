import type { Fragment } from '@millrace/flow/api';
import { ChevronDown, ChevronRight, ExternalLink, FileText } from 'lucide-react';
import { type CSSProperties, type ReactElement, useState } from 'react';
import { useApi } from '../../api/queries.ts';
import { Badge, Button, formatCount, Pending, plural } from '../../ui/index.ts';
import { MembersDialog } from './members-dialog.tsx';
import { fragmentName, shortCondition } from './wording.ts';

export const POLL_MS = 3000;
const SHOWN_AT_ONCE = 100;

interface Place {
  flow: string;
  processor: string;
  stream: string;
  /** Where the stream is published, if it is. */
  path: string | undefined;
}

interface Level {
  place: Place;
  parent?: string;
  depth: number;
}

const indented = (depth: number): CSSProperties => ({ paddingLeft: 12 + 20 * depth });

function FragmentItem({ fragment, place, parent, depth }: Level & { fragment: Fragment }): ReactElement {
  const { id, members, children, immutable, conditions } = fragment;
  const [isOpen, setOpen] = useState(depth === 0);
  const [showsMembers, setShowsMembers] = useState(false);
  const name = fragmentName(id, parent);
  const Icon = children === 0 ? FileText : isOpen ? ChevronDown : ChevronRight;
  const label = (
    <>
      <Icon size={14} />
      <span className="truncate">{name}</span>
    </>
  );
  const look = { className: 'fragment-name', style: indented(depth), title: id };
  return (
    <li>
      <div className="fragment">
        {children === 0 ? (
          <button type="button" onClick={() => setShowsMembers(true)} {...look}>
            {label}
          </button>
        ) : (
          <button type="button" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)} {...look}>
            {label}
          </button>
        )}
        <span className="muted truncate" title={conditions.join('\n')}>
          {conditions.map(shortCondition).join(', ')}
        </span>
        <span className="fragment-count">
          {members > 0 ? (
            <button type="button" className="link" onClick={() => setShowsMembers(true)}>
              {plural(members, 'member')}
            </button>
          ) : (
            children === 0 && plural(0, 'member')
          )}
          {children > 0 && (
            <span className="muted">
              {members > 0 && ', '}
              {plural(children, 'fragment')}
            </span>
          )}
        </span>
        <Badge tone={immutable ? 'neutral' : 'ok'}>{immutable ? 'Closed' : 'Open'}</Badge>
        {place.path && (
          <a
            className="link"
            href={`${place.path}/${id}`}
            target="_blank"
            rel="noreferrer"
            aria-label={`The page of ${name}`}
          >
            <ExternalLink size={14} />
          </a>
        )}
      </div>
      {showsMembers && <MembersDialog place={place} fragment={id} name={name} onClose={() => setShowsMembers(false)} />}
      {isOpen && children > 0 && (
        <ul>
          <Fragments place={place} parent={id} depth={depth + 1} />
        </ul>
      )}
    </li>
  );
}

/** Some of a fragment's children, and a way to the next ones. */
function Fragments({ offset = 0, ...level }: Level & { offset?: number }): ReactElement {
  const { flow, processor, stream } = level.place;
  const [hasMore, setMore] = useState(false);
  const query = { stream, parent: level.parent, offset, limit: SHOWN_AT_ONCE };
  const listing = useApi('listFragments', { flow, processor, query }, { refetchInterval: POLL_MS });
  if (!listing.data) {
    return (
      <li>
        <Pending query={listing} />
      </li>
    );
  }
  const left = listing.data.total - offset - SHOWN_AT_ONCE;
  return (
    <>
      {listing.data.fragments.map((fragment) => (
        <FragmentItem key={fragment.id} fragment={fragment} {...level} />
      ))}
      {left > 0 && hasMore && <Fragments {...level} offset={offset + SHOWN_AT_ONCE} />}
      {left > 0 && !hasMore && (
        <li className="fragment-more" style={indented(level.depth)}>
          <Button variant="ghost" small onClick={() => setMore(true)}>
            Show more ({formatCount(left)} left)
          </Button>
        </li>
      )}
    </>
  );
}

export function FragmentTree({ place }: { place: Place }): ReactElement {
  return (
    <ul className="fragments" aria-label="Fragments">
      <Fragments place={place} depth={0} />
    </ul>
  );
}
