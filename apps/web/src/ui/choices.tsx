import { Check, ChevronDown, type LucideIcon } from 'lucide-react';
import { Select as Radix, ToggleGroup } from 'radix-ui';
import type { CSSProperties, ReactElement, ReactNode } from 'react';
import type { ControlProps } from './inputs.tsx';

export interface Option<Value extends string> {
  /** Never empty. */
  value: Value;
  label: ReactNode;
  icon?: LucideIcon;
}

interface ChoiceProps<Value extends string> extends ControlProps {
  value: Value | undefined;
  options: readonly Option<Value>[];
  onChange: (value: Value) => void;
  style?: CSSProperties;
}

export function Select<Value extends string>({
  value,
  options,
  onChange,
  placeholder = 'Choose…',
  ...rest
}: ChoiceProps<Value> & { placeholder?: string }): ReactElement {
  return (
    <Radix.Root value={value ?? ''} onValueChange={(chosen) => chosen && onChange(chosen as Value)}>
      <Radix.Trigger className="input select" {...rest}>
        <span className="truncate grow">
          <Radix.Value placeholder={placeholder} />
        </span>
        <ChevronDown size={16} />
      </Radix.Trigger>
      <Radix.Portal>
        <Radix.Content className="floating menu" position="popper" sideOffset={4} collisionPadding={8}>
          <Radix.Viewport>
            {options.map(({ value: option, label, icon: Icon }) => (
              <Radix.Item key={option} value={option} className="menu-item">
                {Icon && <Icon size={16} />}
                <span className="grow truncate">
                  <Radix.ItemText>{label}</Radix.ItemText>
                </span>
                <Radix.ItemIndicator asChild>
                  <Check size={16} />
                </Radix.ItemIndicator>
              </Radix.Item>
            ))}
          </Radix.Viewport>
        </Radix.Content>
      </Radix.Portal>
    </Radix.Root>
  );
}

/** A few choices, all in view. Give it an `aria-label`. */
export function Segments<Value extends string>({
  value,
  options,
  onChange,
  small,
  ...rest
}: ChoiceProps<Value> & { small?: boolean }): ReactElement {
  return (
    <ToggleGroup.Root
      type="single"
      role="radiogroup"
      className={`segments ${small ? 'small' : ''}`}
      value={value ?? ''}
      onValueChange={(chosen) => chosen && onChange(chosen as Value)}
      {...rest}
    >
      {options.map(({ value: option, label, icon: Icon }) => (
        <ToggleGroup.Item key={option} value={option}>
          {Icon && <Icon size={14} />}
          {label}
        </ToggleGroup.Item>
      ))}
    </ToggleGroup.Root>
  );
}
