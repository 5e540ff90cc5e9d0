import { LoaderCircle, type LucideIcon } from 'lucide-react';
import type { ComponentProps, MouseEvent, ReactElement } from 'react';
import { isViewer, READ_ONLY_MESSAGE } from '../api/caller.ts';
import { useAction } from './hooks/use-action.ts';
import { Tooltip } from './tooltip.tsx';

interface ButtonProps extends ComponentProps<'button'> {
  /** `primary` and `danger` are filled: use one per view. */
  variant?: 'outline' | 'primary' | 'danger' | 'ghost';
  small?: boolean;
  icon?: LucideIcon;
  /** Shows a spinner and ignores clicks, but keeps the focus. It does so by itself while a promise from `onClick` is open. */
  busy?: boolean;
  /** It changes, starts, previews or tests something, so it is disabled for a viewer. */
  acts?: boolean;
  /** It takes a step, such as to the next page, so a double click takes two. */
  repeats?: boolean;
}

export function Button({
  variant = 'outline',
  small,
  icon: Icon,
  busy: isBusy,
  acts,
  repeats,
  className = '',
  onClick,
  children,
  ...rest
}: ButtonProps): ReactElement {
  const click = useAction((event: MouseEvent<HTMLButtonElement>) => onClick?.(event), reportError);
  const busy = isBusy || click.isBusy;
  const size = small ? 14 : 16;
  return (
    <button
      type="button"
      className={`button ${variant} ${small ? 'small' : ''} ${className}`}
      aria-busy={busy}
      data-repeats={repeats}
      onClick={busy ? undefined : click.run}
      {...rest}
      {...(acts && isViewer() && { disabled: true, title: READ_ONLY_MESSAGE })}
    >
      {busy ? <LoaderCircle size={size} className="spinner" /> : Icon && <Icon size={size} />}
      {children}
    </button>
  );
}

interface IconButtonProps extends Omit<ButtonProps, 'children'> {
  icon: LucideIcon;
  /** Its accessible name and its tooltip. */
  label: string;
  keys?: string;
}

export function IconButton({ label, keys, variant = 'ghost', className = '', ...rest }: IconButtonProps): ReactElement {
  return (
    <Tooltip content={label} keys={keys}>
      <Button aria-label={label} variant={variant} className={`icon-only ${className}`} {...rest} />
    </Tooltip>
  );
}
