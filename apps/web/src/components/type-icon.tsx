import icons from 'virtual:catalogue-icons';
import type { ProcessorType, ServiceType } from '@millrace/flow';
import { Box, CircleHelp, type LucideIcon } from 'lucide-react';
import type { ReactElement } from 'react';

type Described = ProcessorType | ServiceType | undefined;

export function iconOf(type: Described): LucideIcon {
  return type ? (icons.get(type.icon) ?? Box) : CircleHelp;
}

export function colourOf(type: Described): string {
  if (!type) return 'var(--danger)';
  return `var(--${'category' in type ? type.category : 'lookup'})`;
}

/** The tinted tile of a processor or service type. An undefined type is one that the engine does not know. */
export function TypeIcon({ type, size = 28 }: { type: Described; size?: number }): ReactElement {
  const Icon = iconOf(type);
  return (
    <span className="type-icon" style={{ color: colourOf(type), width: size, height: size }}>
      <Icon size={size < 24 ? 12 : 16} />
    </span>
  );
}
