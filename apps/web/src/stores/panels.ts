import { create } from 'zustand';
import { persist } from 'zustand/middleware';

export type PanelName = 'palette' | 'inspector' | 'data';

interface Panel {
  open: boolean;
  size: number;
  /** The user has folded or opened it, so it no longer opens by itself. */
  chosen?: boolean;
}

type Panels = Record<PanelName, Panel>;

/** Which panels are open, and how large. On a small screen the canvas comes first. */
export const usePanels = create<Panels>()(
  persist(
    () => ({
      palette: { open: innerWidth > 1280, size: 240 },
      inspector: { open: innerWidth > 1600, size: 380 },
      data: { open: innerHeight > 800, size: 280 },
    }),
    { name: 'millrace.panels' },
  ),
);

export function setPanel(name: PanelName, change: Partial<Panel>): void {
  usePanels.setState((panels) => ({ [name]: { ...panels[name], ...change } }));
}

export function togglePanel(name: PanelName): void {
  setPanel(name, { open: !usePanels.getState()[name].open, chosen: true });
}

/** Makes room for the selected processor's settings and its preview. Answers whether a panel opened. */
export function openProcessorPanels(): boolean {
  const { inspector, data } = usePanels.getState();
  const opensData = !(data.open || data.chosen);
  if (!inspector.open) setPanel('inspector', { open: true });
  if (opensData) setPanel('data', { open: true });
  return opensData || !inspector.open;
}

export function focusCanvas(): void {
  const focus = (): void => document.querySelector<HTMLElement>('[data-panel=canvas]')?.focus({ preventScroll: true });
  // A dialog that is closing holds on to the focus until it is gone.
  if (document.querySelector('[role=dialog]')) setTimeout(focus);
  else focus();
}
