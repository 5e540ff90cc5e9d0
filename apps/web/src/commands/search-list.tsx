import './commands.css';
import { Command as List } from 'cmdk';
import { Search } from 'lucide-react';
import { Dialog } from 'radix-ui';
import { type CSSProperties, type ReactElement, type ReactNode, useState } from 'react';
import { useReturnFocus } from '../ui/index.ts';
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
          <List label={label} shouldFilter={false} loop vimBindings={false}>
            <div className="search-list-input row">
              <Search size={16} className="muted" />
              <List.Input placeholder={placeholder} value={query} onValueChange={setQuery} />
            </div>
            <List.List>
              {found.map(({ heading, matches }) => (
                <List.Group key={heading} heading={heading}>
                  {matches.map(({ item }) => (
                    <List.Item
                      key={item.id}
                      value={`${heading}/${item.id}`}
                      className="menu-item"
                      onSelect={() => {
                        onClose();
                        item.run();
                      }}
                    >
                      {item.icon}
                      <div className="grow">
                        <div className="truncate">{item.label}</div>
                        {item.detail && <div className="caption truncate">{item.detail}</div>}
                      </div>
                      {item.aside}
                    </List.Item>
                  ))}
                </List.Group>
              ))}
            </List.List>
            {found.length === 0 && <p className="search-list-empty muted">Nothing matches “{query}”.</p>}
          </List>
        </Dialog.Content>
      </Dialog.Portal>
    </Dialog.Root>
  );
}
