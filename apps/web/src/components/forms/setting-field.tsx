import type { Place, Problem } from '@millrace/flow';
import { isWithin } from '@millrace/flow';
import { type ReactElement, type ReactNode, useContext, useEffect, useRef, useState } from 'react';
import { Banner, type ControlProps, Field } from '../../ui/index.ts';
import { FormContext, withoutOwner } from './form-context.ts';

interface SettingFieldProps {
  path: Place;
  label: string;
  help?: ReactNode;
  warning?: string;
  /** It is required and has no value. */
  missing?: boolean;
  /** It holds fields of its own, which show their own problems. */
  nested?: boolean;
  /** The control goes beside the label. */
  inline?: boolean;
  children: (control: ControlProps) => ReactNode;
}

/** A labelled control that shows its problems once it is left, and takes the focus when it is revealed. */
export function SettingField({
  path,
  label,
  help,
  warning,
  missing,
  nested,
  inline,
  children,
}: SettingFieldProps): ReactElement {
  const { problems, revealed } = useContext(FormContext);
  const element = useRef<HTMLDivElement>(null);
  /** It is being edited, and had nothing to fix when that began. */
  const [quiet, setQuiet] = useState(false);
  const concerns = (place: Place): boolean => isWithin(place, path) && !(nested && place.length > path.length);
  const request = revealed && concerns(revealed.path) ? revealed : undefined;
  useEffect(() => {
    if (!request) return;
    // After a closing dialog has handed the focus back, and a code editor has loaded.
    const timer = setTimeout(() => {
      element.current?.querySelector<HTMLElement>('input, textarea, .cm-content, button')?.focus();
      element.current?.scrollIntoView({ block: 'nearest' });
    }, 100);
    return () => clearTimeout(timer);
  }, [request]);

  const told = (wanted: Problem['severity']): string | undefined => {
    if (quiet || (missing && !request)) return undefined;
    return (
      problems
        .filter((problem) => problem.severity === wanted && concerns(problem.path))
        .map(({ message }) => withoutOwner(message))
        .join(' ') || undefined
    );
  };
  const error = told('error');
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: it only notices where the focus is.
    <div
      ref={element}
      data-place={path.join('.')}
      onFocus={() => setQuiet(error === undefined)}
      onBlur={() => setQuiet(false)}
    >
      <Field
        label={label}
        help={help}
        error={error}
        warning={told('warning') ?? (quiet || error ? undefined : warning)}
        inline={inline}
        aside={
          missing &&
          !error && (
            <span className="caption toned" data-tone="warn">
              Required
            </span>
          )
        }
      >
        {children}
      </Field>
    </div>
  );
}

/** Problems that belong to no one field. */
export function ProblemBanners({ problems }: { problems: Problem[] }): ReactNode {
  return problems.map(({ severity, message, path }) => (
    <Banner key={`${path} ${message}`} inset tone={severity === 'error' ? 'danger' : 'warn'}>
      {message}
    </Banner>
  ));
}
