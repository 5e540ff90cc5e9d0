import { ChevronLeft, ChevronRight } from 'lucide-react';
import type { ReactElement, ReactNode } from 'react';
import { IconButton } from './button.tsx';

interface PagerProps {
  labels: [previous: string, next: string];
  /** Without one, its button is disabled. */
  onPrevious: (() => void) | false;
  onNext: (() => void) | false;
  small?: boolean;
  children?: ReactNode;
}

export function Pager({ labels, onPrevious, onNext, small, children }: PagerProps): ReactElement {
  const button = (step: PagerProps['onNext']): object => ({
    small,
    repeats: true,
    disabled: !step,
    onClick: step || undefined,
  });
  return (
    <>
      <IconButton icon={ChevronLeft} label={labels[0]} {...button(onPrevious)} />
      {children}
      <IconButton icon={ChevronRight} label={labels[1]} {...button(onNext)} />
    </>
  );
}
