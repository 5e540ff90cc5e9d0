import { create } from 'zustand';
import { persist } from 'zustand/middleware';

export type PanelName = 'palette' | 'inspector' | 'data';
type Panels = Record<PanelName, { open: boolean; size: number }>;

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

export function setPanel(name: PanelName, change: Partial<Panels[PanelName]>): void {
  usePanels.setState((panels) => ({ [name]: { ...panels[name], ...change } }));
}

export function togglePanel(name: PanelName): void {
  setPanel(name, { open: !usePanels.getState()[name].open });
}

export function focusCanvas(): void {
  const focus = (): void => document.querySelector<HTMLElement>('[data-panel=canvas]')?.focus({ preventScroll: true });
  // A dialog that is closing holds on to the focus until it is gone.
  if (document.querySelector('[role=dialog]')) setTimeout(focus);
  else focus();
}
