import './palette.css';
import { SearchX } from 'lucide-react';
import { type ReactElement, useState } from 'react';
import { bestMatches } from '../../components/search/matching.ts';
import { typeSections } from '../../components/search/search-items.tsx';
import { Button, EmptyState, SearchInput } from '../../ui/index.ts';
import { addBesideSelection, PROCESSOR_DRAG_TYPE } from '../canvas/adding.ts';

export function Palette(): ReactElement {
  const [query, setQuery] = useState('');
  const all = typeSections(addBesideSelection);
  const matches = bestMatches(
    all.flatMap(({ items }) => items),
    query,
  ).map(({ item }) => item);
  const sections = (query.trim() ? [{ heading: 'Matches', items: matches }] : all).filter(
    ({ items }) => items.length > 0,
  );
  return (
    <>
      <SearchInput
        className="palette-search"
        label="Search processors"
        value={query}
        onChange={(event) => setQuery(event.target.value)}
        onKeyDown={({ key }) => {
          if (key === 'Enter' && query.trim()) matches[0]?.run();
          if (key === 'Enter' || key === 'Escape') setQuery('');
        }}
      />
      <div className="palette-list">
        {sections.map(({ heading, items }) => (
          <section key={heading}>
            <h2 className="caption">{heading}</h2>
            {items.map(({ id, label, detail, icon, run }) => (
              <button
                key={id}
                type="button"
                className="palette-item"
                aria-label={`Add ${label}`}
                title={detail}
                draggable
                onClick={run}
                onDragStart={({ dataTransfer }) => {
                  dataTransfer.setData(PROCESSOR_DRAG_TYPE, id);
                  dataTransfer.effectAllowed = 'copy';
                }}
              >
                {icon}
                <span className="grow">
                  <span className="palette-name truncate">{label}</span>
                  <span className="palette-summary caption">{detail}</span>
                </span>
              </button>
            ))}
          </section>
        ))}
        {sections.length === 0 && (
          <EmptyState
            icon={SearchX}
            title="No processor matches"
            action={<Button onClick={() => setQuery('')}>Show all</Button>}
          >
            Try what it should do, such as “join” or “remove”.
          </EmptyState>
        )}
      </div>
    </>
  );
}
