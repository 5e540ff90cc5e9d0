import type { KeyboardEvent, PointerEvent, ReactElement, ReactNode } from 'react';
import { type PanelName, setPanel, usePanels } from '../../stores/panels.ts';
import { ErrorBoundary } from '../../ui/index.ts';

/** `grows` is the direction on screen in which dragging its edge makes it larger. */
const PANELS = {
  palette: { label: 'Palette', tag: 'aside', axis: 'clientX', grows: 1, min: 200, max: 400 },
  inspector: { label: 'Inspector', tag: 'aside', axis: 'clientX', grows: -1, min: 320, max: 720 },
  data: { label: 'Data', tag: 'section', axis: 'clientY', grows: -1, min: 160, max: 800 },
} as const;

const KEY_STEPS: Record<string, number> = { ArrowLeft: -16, ArrowUp: -16, ArrowRight: 16, ArrowDown: 16 };

/** A panel beside or below the canvas, with an edge to resize it by. Folded, the data panel keeps its tab bar. */
export function SidePanel({ name, children }: { name: PanelName; children: ReactNode }): ReactElement | null {
  const { open, size } = usePanels((panels) => panels[name]);
  const { label, tag: Tag, axis, grows, min, max } = PANELS[name];
  if (!open && name !== 'data') return null;
  const resize = (to: number): void => setPanel(name, { size: Math.round(Math.min(max, Math.max(min, to))) });
  const startDrag = (start: PointerEvent<HTMLElement>): void => {
    const edge = start.currentTarget;
    start.preventDefault();
    edge.setPointerCapture(start.pointerId);
    edge.onpointermove = (move) => resize(size + (move[axis] - start[axis]) * grows);
    edge.onpointerup = () => {
      edge.onpointermove = null;
    };
  };
  const step = ({ key }: KeyboardEvent): void => resize(size + (KEY_STEPS[key] ?? 0) * grows);
  return (
    <Tag
      className={`side-panel at-${name}`}
      aria-label={label}
      data-panel={name}
      tabIndex={-1}
      style={{ flexBasis: open ? size : 37 }}
    >
      <ErrorBoundary>{children}</ErrorBoundary>
      {open && (
        <hr
          className="panel-edge"
          tabIndex={0}
          aria-label={`${label} size`}
          aria-orientation={axis === 'clientX' ? 'vertical' : 'horizontal'}
          aria-valuenow={size}
          aria-valuemin={min}
          aria-valuemax={max}
          onPointerDown={startDrag}
          onKeyDown={step}
        />
      )}
    </Tag>
  );
}
