import { Popover } from 'radix-ui';
import { type ComponentProps, type KeyboardEvent, type ReactElement, type ReactNode, useId, useState } from 'react';
import { Input } from '../ui/index.ts';
import { FIELD_DRAG_TYPE } from '../workspace/field-drag.ts';
import { focusCanvas } from '../workspace/panels.ts';

export interface Suggestion {
  /** The whole text that choosing it gives. */
  text: string;
  label?: string;
  detail?: ReactNode;
  aside?: string;
}

/** Until its `@` is typed, a URI's password looks like a port. Such text is not handed over until it is complete. */
export const mayHoldPassword = (text: string): boolean => /:\/\/[^/\s"]*:/.test(text);

interface TextBoxProps extends Omit<ComponentProps<'input'>, 'value' | 'onChange'> {
  value: string;
  onChange: (text: string, typing: boolean) => void;
  suggest?: (text: string) => Suggestion[];
  /** A field that is dragged in from a record becomes its text. */
  takesFields?: boolean;
}

/** A line of text that edits the draft as it is typed, with completion. */
export function TextBox({ value, onChange, suggest, takesFields, ...rest }: TextBoxProps): ReactElement {
  const [typed, setTyped] = useState<string>();
  const [listing, setListing] = useState(false);
  const [active, setActive] = useState(-1);
  const listId = useId();
  const text = typed ?? value;
  const suggestions = listing
    ? (suggest?.(text) ?? []).filter((suggestion) => suggestion.text !== text).slice(0, 50)
    : [];
  const open = suggestions.length > 0;

  const finish = (final = typed): void => {
    if (final !== undefined) onChange(final, false);
    setTyped(undefined);
    setListing(false);
    setActive(-1);
  };
  const onKeyDown = (event: KeyboardEvent<HTMLInputElement>): void => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && suggest) {
      event.preventDefault();
      const next = open ? (Math.max(active, step > 0 ? -1 : 0) + step + suggestions.length) % suggestions.length : 0;
      setListing(true);
      setActive(next);
      document.getElementById(`${listId}${next}`)?.scrollIntoView({ block: 'nearest' });
    }
    if (event.key === 'Enter') finish(suggestions[active]?.text);
    // An open list takes Escape first.
    if (event.key === 'Escape' && !event.defaultPrevented && !event.currentTarget.closest('[role=dialog]'))
      focusCanvas();
  };

  const input = (
    <Input
      {...rest}
      {...(suggest && {
        role: 'combobox',
        'aria-autocomplete': 'list',
        'aria-expanded': open,
        'aria-controls': open ? listId : undefined,
        'aria-activedescendant': suggestions[active] && `${listId}${active}`,
      })}
      {...(takesFields && {
        onDragOver: (event) => event.dataTransfer.types.includes(FIELD_DRAG_TYPE) && event.preventDefault(),
        onDrop: (event) => {
          const path = event.dataTransfer.getData(FIELD_DRAG_TYPE);
          if (!path) return;
          event.preventDefault();
          finish(path);
        },
      })}
      value={text}
      onClick={() => setListing(true)}
      onKeyDown={onKeyDown}
      onChange={({ target }) => {
        setTyped(target.value);
        setListing(true);
        setActive(-1);
        if (!mayHoldPassword(target.value)) onChange(target.value, true);
      }}
      onBlur={() => finish()}
    />
  );
  if (!suggest) return input;
  return (
    <Popover.Root open={open} onOpenChange={setListing}>
      <Popover.Anchor asChild>{input}</Popover.Anchor>
      <Popover.Portal>
        <Popover.Content
          id={listId}
          role="listbox"
          aria-label="Suggestions"
          className="floating menu suggestions"
          align="start"
          sideOffset={4}
          collisionPadding={8}
          onOpenAutoFocus={(event) => event.preventDefault()}
          onCloseAutoFocus={(event) => event.preventDefault()}
          onInteractOutside={(event) => event.preventDefault()}
          onMouseDown={(event) => event.preventDefault()}
        >
          {suggestions.map(({ text, label = text, detail, aside }, index) => (
            <button
              key={text}
              type="button"
              id={`${listId}${index}`}
              role="option"
              tabIndex={-1}
              className="menu-item"
              aria-selected={index === active}
              data-selected={index === active}
              onClick={() => finish(text)}
            >
              <span className="grow">
                <span className="mono truncate">{label}</span>
                {detail && <span className="caption truncate">{detail}</span>}
              </span>
              {aside && <span className="caption">{aside}</span>}
            </button>
          ))}
        </Popover.Content>
      </Popover.Portal>
    </Popover.Root>
  );
}
