import { CircleAlert, Search, TriangleAlert } from 'lucide-react';
import { Switch as RadixSwitch } from 'radix-ui';
import { type ComponentProps, type ReactElement, type ReactNode, useId } from 'react';

export function Input({ className = '', ...rest }: ComponentProps<'input'>): ReactElement {
  return <input className={`input ${className}`} autoComplete="off" spellCheck={false} {...rest} />;
}

export function TextArea({ className = '', ...rest }: ComponentProps<'textarea'>): ReactElement {
  return <textarea className={`input ${className}`} rows={3} spellCheck={false} {...rest} />;
}

/** `label` is its accessible name, and its placeholder unless one is given. */
export function SearchInput({
  label,
  className = '',
  style,
  ...rest
}: ComponentProps<'input'> & { label: string }): ReactElement {
  return (
    <span className={`search-input ${className}`} style={style}>
      <Search size={16} />
      <Input role="searchbox" aria-label={label} placeholder={label} {...rest} />
    </span>
  );
}

export function Switch(props: RadixSwitch.SwitchProps): ReactElement {
  return (
    <RadixSwitch.Root className="switch" {...props}>
      <RadixSwitch.Thumb />
    </RadixSwitch.Root>
  );
}

export function FieldMessage({ tone, children }: { tone: 'danger' | 'warn'; children: ReactNode }): ReactElement {
  const Icon = tone === 'danger' ? CircleAlert : TriangleAlert;
  return (
    <p className="field-message" data-tone={tone}>
      <Icon size={12} />
      <span>{children}</span>
    </p>
  );
}

/** What ties a control to its label, help and error. */
export interface ControlProps {
  id?: string;
  'aria-label'?: string;
  'aria-labelledby'?: string;
  'aria-describedby'?: string;
  'aria-invalid'?: boolean;
}

interface FieldProps {
  label: string;
  help?: ReactNode;
  error?: string;
  warning?: string;
  /** Shown at the label's right. */
  aside?: ReactNode;
  /** The control goes beside the label, as a switch does. */
  inline?: boolean;
  children: (control: ControlProps) => ReactNode;
}

/** A label above a control, with help and any error below. */
export function Field({ label, help, error, warning, aside, inline, children }: FieldProps): ReactElement {
  const id = useId();
  const control = children({
    id,
    'aria-labelledby': `${id}label`,
    'aria-describedby': `${id}help`,
    'aria-invalid': error !== undefined,
  });
  return (
    <div className="field">
      <div className="row">
        <label className="field-label grow" id={`${id}label`} htmlFor={id}>
          {label}
        </label>
        {aside}
        {inline && control}
      </div>
      {!inline && control}
      <div id={`${id}help`} className="field">
        {error && <FieldMessage tone="danger">{error}</FieldMessage>}
        {warning && <FieldMessage tone="warn">{warning}</FieldMessage>}
        {help && <div className="caption">{help}</div>}
      </div>
    </div>
  );
}
