import './search.css';

import { Search } from 'lucide-react';
import { Dialog } from 'radix-ui';
import { type CSSProperties, type ReactElement, type ReactNode, useState } from 'react';
import { useActiveOption, useReturnFocus } from '../../ui/index.ts';
import { bestMatches, type Searchable } from './matching.ts';

const MOST_IN_A_SECTION = 50;

export interface SearchItem extends Searchable {
  id: string;
  icon: ReactNode;
  /** A second line. */
  detail?: string;
  /** Shown at the right. */
  aside?: ReactNode;
  run: () => unknown;
}

export interface SearchSection {
  heading: string;
  items: SearchItem[];
  /** Listed only once something is typed. */
  onSearch?: boolean;
}

interface SearchListProps {
  label: string;
  placeholder: string;
  sections: SearchSection[];
  /** Where on screen it opens. Without this it is centred, over a scrim. */
  at?: CSSProperties;
  onClose: () => void;
}

/** A list to type into and choose from. The section with the best match comes first. */
export function SearchList({ label, placeholder, sections, at, onClose }: SearchListProps): ReactElement {
  const [query, setQuery] = useState('');
  const returnFocus = useReturnFocus();
  const found = sections
    .map(({ heading, items, onSearch }) => ({
      heading,
      matches: onSearch && !query ? [] : bestMatches(items, query).slice(0, MOST_IN_A_SECTION),
    }))
    .filter(({ matches }) => matches.length > 0)
    .sort((a, b) => (b.matches[0]?.score ?? 0) - (a.matches[0]?.score ?? 0));
  const items = found.flatMap(({ matches }) => matches.map(({ item }) => item));
  const active = useActiveOption(items.length, 0);
  const choose = (item: SearchItem | undefined): void => {
    if (!item) return;
    onClose();
    item.run();
  };
  return (
    <Dialog.Root open onOpenChange={onClose}>
      <Dialog.Portal>
        {!at && <Dialog.Overlay className="scrim" />}
        <Dialog.Content
          className={`floating search-list ${at ? '' : 'centred'}`}
          style={at}
          aria-describedby={undefined}
          onCloseAutoFocus={returnFocus}
        >
          <Dialog.Title className="visually-hidden">{label}</Dialog.Title>
          <div className="search-list-input row">
            <Search size={16} className="muted" />
            <input
              {...active.inputProps}
              aria-label={label}
              placeholder={placeholder}
              autoComplete="off"
              spellCheck={false}
              value={query}
              onChange={({ target }) => {
                setQuery(target.value);
                active.reset();
              }}
              onKeyDown={(event) => {
                if (active.onArrow(event) || event.key !== 'Enter') return;
                event.preventDefault();
                choose(items[active.index]);
              }}
            />
          </div>
          {items.length === 0 ? (
            <p className="search-list-empty muted">Nothing matches “{query}”.</p>
          ) : (
            <div key={query} {...active.listProps} role="listbox" aria-label={label} className="search-list-options">
              {found.map(({ heading, matches }) => (
                <fieldset key={heading}>
                  <legend>{heading}</legend>
                  {matches.map(({ item }) => (
                    <button
                      key={item.id}
                      type="button"
                      {...active.optionProps(items.indexOf(item))}
                      onClick={() => choose(item)}
                    >
                      {item.icon}
                      <div className="grow">
                        <div className="truncate">{item.label}</div>
                        {item.detail && <div className="caption truncate">{item.detail}</div>}
                      </div>
                      {item.aside}
                    </button>
                  ))}
                </fieldset>
              ))}
            </div>
          )}
        </Dialog.Content>
      </Dialog.Portal>
    </Dialog.Root>
  );
}
