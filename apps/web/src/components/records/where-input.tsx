import { type ReactElement, useEffect, useState } from 'react';
import { Keys, SearchInput } from '../../ui/index.ts';

interface WhereInputProps {
  label: string;
  placeholder: string;
  value: string;
  onSearch: (where: string) => void;
  autoFocus?: boolean;
}

/** A search for a whole value. Half of one would find nothing, so it waits for Enter. */
export function WhereInput({ value, onSearch, ...rest }: WhereInputProps): ReactElement {
  const [typed, setTyped] = useState(value);
  useEffect(() => setTyped(value), [value]);
  return (
    <form
      className="where-input"
      onSubmit={(event) => {
        event.preventDefault();
        onSearch(typed.trim());
      }}
    >
      <SearchInput
        value={typed}
        onChange={({ target }) => {
          setTyped(target.value);
          if (target.value === '') onSearch('');
        }}
        {...rest}
      />
      {typed.trim() !== value && <Keys keys="Enter" />}
    </form>
  );
}
