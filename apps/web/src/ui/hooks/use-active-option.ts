import { type ComponentProps, type KeyboardEvent, useId, useState } from 'react';

export interface ActiveOption {
  /** -1 for none. */
  index: number;
  reset: () => void;
  /** Moves it on an arrow key, and answers whether the key was one. */
  onArrow: (event: KeyboardEvent) => boolean;
  inputProps: ComponentProps<'input'>;
  listProps: { id: string; role: 'listbox' };
  optionProps: (index: number) => ComponentProps<'button'>;
}

/** The option that arrow keys point at in a list of `count`, while the focus stays in its text field. */
export function useActiveOption(count: number, initial: -1 | 0): ActiveOption {
  const id = useId();
  const [wanted, setIndex] = useState<number>(initial);
  const index = Math.min(wanted, count - 1);
  return {
    index,
    reset: () => setIndex(initial),
    onArrow(event) {
      if (event.key !== 'ArrowDown' && event.key !== 'ArrowUp') return false;
      event.preventDefault();
      const next = count === 0 ? 0 : event.key === 'ArrowDown' ? (index + 1) % count : (index > 0 ? index : count) - 1;
      setIndex(next);
      document.getElementById(id + next)?.scrollIntoView({ block: 'nearest' });
      return true;
    },
    inputProps: {
      role: 'combobox',
      'aria-autocomplete': 'list',
      'aria-expanded': count > 0,
      'aria-controls': count > 0 ? id : undefined,
      'aria-activedescendant': index >= 0 ? id + index : undefined,
    },
    listProps: { id, role: 'listbox' },
    optionProps: (at) => ({
      id: id + at,
      role: 'option',
      tabIndex: -1,
      className: 'menu-item',
      'aria-selected': at === index,
      onMouseDown: (event) => event.preventDefault(),
    }),
  };
}
