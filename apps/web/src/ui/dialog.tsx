import { X } from 'lucide-react';
import { Dialog as Radix } from 'radix-ui';
import type { ReactElement, ReactNode } from 'react';
import { Button } from './button.tsx';
import { useReturnFocus } from './hooks/return-focus.ts';

interface DialogProps {
  title: string;
  description?: ReactNode;
  size?: 'small' | 'medium' | 'large' | 'sheet';
  footer?: ReactNode;
  /** The button that confirms. It follows the footer and a Cancel. */
  action?: ReactNode;
  onClose: () => void;
  children?: ReactNode;
}

/** Open for as long as it is mounted. The focus starts on the element marked `data-autofocus`, or the first field. */
export function Dialog({
  title,
  description,
  size = 'small',
  footer,
  action,
  onClose,
  children,
}: DialogProps): ReactElement {
  const returnFocus = useReturnFocus();
  return (
    <Radix.Root open onOpenChange={onClose}>
      <Radix.Portal>
        <Radix.Overlay className="scrim" />
        <Radix.Content
          className={`floating dialog ${size}`}
          {...(!description && { 'aria-describedby': undefined })}
          onCloseAutoFocus={returnFocus}
          onOpenAutoFocus={(event) => {
            event.preventDefault();
            const dialog = event.target as HTMLElement;
            const first =
              dialog.querySelector<HTMLElement>('[data-autofocus]') ??
              dialog.querySelector<HTMLElement>('input:not([type=file]), textarea');
            (first ?? dialog).focus();
          }}
        >
          <div className="dialog-header">
            <div className="grow">
              <Radix.Title>{title}</Radix.Title>
              {description && <Radix.Description className="muted">{description}</Radix.Description>}
            </div>
            <Button variant="ghost" small className="icon-only" icon={X} aria-label="Close" onClick={onClose} />
          </div>
          {children && <div className="dialog-body">{children}</div>}
          {(footer || action) && (
            <div className="dialog-footer">
              {footer}
              {action && <Button onClick={onClose}>Cancel</Button>}
              {action}
            </div>
          )}
        </Radix.Content>
      </Radix.Portal>
    </Radix.Root>
  );
}
