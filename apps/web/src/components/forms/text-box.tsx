import { Popover } from 'radix-ui';
import { type ComponentProps, type KeyboardEvent, type ReactElement, type ReactNode, useState } from 'react';
import { holdBack, onLeave } from '../../stores/draft/typing.ts';
import { FIELD_DRAG_TYPE } from '../../stores/field-drag.ts';
import { Input, useActiveOption } from '../../ui/index.ts';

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
  /** Its text is handed over only when it is left: the beginning of an address is another address. */
  whole?: boolean;
}

/** A line of text that edits the draft as it is typed, with completion. */
export function TextBox({ value, onChange, suggest, takesFields, whole, ...rest }: TextBoxProps): ReactElement {
  const [typed, setTyped] = useState<string>();
  const [listing, setListing] = useState(false);

  const text = typed ?? value;
  const suggestions = listing
    ? (suggest?.(text) ?? []).filter((suggestion) => suggestion.text !== text).slice(0, 50)
    : [];
  const active = useActiveOption(suggestions.length, -1);

  const finish = (final = typed): void => {
    if (final !== undefined) onChange(final, false);
    setTyped(undefined);
    setListing(false);
    active.reset();
  };
  const onKeyDown = (event: KeyboardEvent<HTMLInputElement>): void => {
    if (suggest && active.onArrow(event)) setListing(true);
    if (event.key === 'Enter') finish(suggestions[active.index]?.text);
  };

  const input = (
    <Input
      {...rest}
      {...(suggest && active.inputProps)}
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
        active.reset();
        if (whole || mayHoldPassword(target.value)) holdBack();
        else onChange(target.value, true);
      }}
      onBlur={onLeave(finish)}
    />
  );
  if (!suggest) return input;
  return (
    <Popover.Root open={suggestions.length > 0} onOpenChange={setListing}>
      <Popover.Anchor asChild>{input}</Popover.Anchor>
      <Popover.Portal>
        <Popover.Content
          {...active.listProps}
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
            <button key={text} type="button" {...active.optionProps(index)} onClick={() => finish(text)}>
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
