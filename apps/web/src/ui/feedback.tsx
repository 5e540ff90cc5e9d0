import { CircleAlert, CircleCheck, Info, type LucideIcon, TriangleAlert } from 'lucide-react';
import type { ReactElement, ReactNode } from 'react';

export type Tone = 'neutral' | 'accent' | 'ok' | 'warn' | 'danger';

const TONE_ICONS: Record<Tone, LucideIcon> = {
  neutral: Info,
  accent: Info,
  ok: CircleCheck,
  warn: TriangleAlert,
  danger: CircleAlert,
};

interface Toned {
  tone?: Tone;
  icon?: LucideIcon;
  children: ReactNode;
}

export function Badge({
  tone = 'neutral',
  icon: Icon,
  className = '',
  children,
}: Toned & { className?: string }): ReactElement {
  return (
    <span className={`badge ${className}`} data-tone={tone}>
      {Icon && <Icon size={12} />}
      {children}
    </span>
  );
}

/** A message across the top of a view or, if `inset`, in a box among other content. */
export function Banner({
  tone = 'neutral',
  icon,
  inset,
  actions,
  children,
}: Toned & { inset?: boolean; actions?: ReactNode }): ReactElement {
  const Icon = icon ?? TONE_ICONS[tone];
  return (
    <div className={`banner ${inset ? 'inset' : ''}`} data-tone={tone} role="status">
      <Icon size={16} />
      <div className="grow">{children}</div>
      {actions}
    </div>
  );
}

/** Says why a panel is empty, and offers one action. */
export function EmptyState({
  icon: Icon,
  title,
  action,
  children,
}: {
  icon: LucideIcon;
  title: string;
  action?: ReactNode;
  children?: ReactNode;
}): ReactElement {
  return (
    <div className="empty-state">
      <Icon size={20} />
      <strong>{title}</strong>
      {children && <p className="muted">{children}</p>}
      {action && <div className="row">{action}</div>}
    </div>
  );
}

export function Skeleton({
  width = '100%',
  height = 12,
}: {
  width?: number | string;
  height?: number | string;
}): ReactElement {
  return <span className="skeleton" style={{ width, height }} />;
}

export function Sparkline({
  values,
  width = 64,
  height = 16,
}: {
  values: number[];
  width?: number;
  height?: number;
}): ReactElement {
  const peak = Math.max(...values, 0);
  const points = (values.length > 1 ? values : [0, 0])
    .map(
      (value, index, all) =>
        `${((index / (all.length - 1)) * width).toFixed(1)},${(height - 1 - (peak && value / peak) * (height - 2)).toFixed(1)}`,
    )
    .join(' ');
  const colour = peak > 0 ? 'var(--accent)' : 'var(--border)';
  return (
    <svg className="live" width={width} height={height} aria-hidden="true">
      <polygon points={`0,${height} ${points} ${width},${height}`} fill={colour} opacity={0.12} />
      <polyline points={points} fill="none" stroke={colour} strokeWidth={1.25} strokeLinejoin="round" />
    </svg>
  );
}
