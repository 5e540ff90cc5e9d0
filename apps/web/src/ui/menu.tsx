import { Ellipsis, type LucideIcon } from 'lucide-react';
import { ContextMenu as Context, DropdownMenu as Dropdown } from 'radix-ui';
import type { ReactElement, ReactNode } from 'react';
import { isViewer } from '../api/caller.ts';
import { IconButton } from './button.tsx';
import { Keys } from './keys.tsx';

export type MenuItem =
  | 'separator'
  | {
      label: string;
      icon?: LucideIcon;
      keys?: string;
      danger?: boolean;
      disabled?: boolean;
      /** As for a Button. */
      acts?: boolean;
      onSelect: () => void;
    };

/** A function is called only when the menu opens. */
type Items = MenuItem[] | (() => MenuItem[]);

function ItemList({ items, kind }: { items: Items; kind: typeof Dropdown | typeof Context }): ReactNode {
  return (typeof items === 'function' ? items() : items).map((item, index) =>
    item === 'separator' ? (
      <kind.Separator key={index} className="menu-separator" />
    ) : (
      <kind.Item
        key={item.label}
        className={`menu-item ${item.danger ? 'danger' : ''}`}
        disabled={item.disabled || (item.acts && isViewer())}
        onSelect={() => item.onSelect()}
      >
        {item.icon && <item.icon size={16} />}
        <span className="grow truncate">{item.label}</span>
        {item.keys && <Keys keys={item.keys} />}
      </kind.Item>
    ),
  );
}

/** Keeps the focus where a chosen item has put it. */
function keepMovedFocus(event: Event): void {
  if (document.activeElement !== document.body) event.preventDefault();
}

/** `children` is the button that opens it. */
export function Menu({
  items,
  align = 'end',
  side,
  children,
}: {
  items: Items;
  align?: 'start' | 'end';
  side?: 'right' | 'top';
  children: ReactElement;
}): ReactElement {
  return (
    <Dropdown.Root modal={false}>
      <Dropdown.Trigger asChild>{children}</Dropdown.Trigger>
      <Dropdown.Portal>
        <Dropdown.Content
          className="floating menu"
          align={align}
          side={side}
          sideOffset={4}
          collisionPadding={8}
          onCloseAutoFocus={keepMovedFocus}
        >
          <ItemList items={items} kind={Dropdown} />
        </Dropdown.Content>
      </Dropdown.Portal>
    </Dropdown.Root>
  );
}

/** A menu behind an ellipsis. */
export function MoreMenu({ items, ...button }: { items: Items; label: string; small?: boolean }): ReactElement {
  return (
    <Menu items={items}>
      <IconButton icon={Ellipsis} {...button} />
    </Menu>
  );
}

/** Opens on a right click in `children`. */
export function ContextMenu({ items, children }: { items: Items; children: ReactElement }): ReactElement {
  return (
    <Context.Root modal={false}>
      <Context.Trigger asChild>{children}</Context.Trigger>
      <Context.Portal>
        <Context.Content className="floating menu" collisionPadding={8} onCloseAutoFocus={keepMovedFocus}>
          <ItemList items={items} kind={Context} />
        </Context.Content>
      </Context.Portal>
    </Context.Root>
  );
}
