import type { LucideIcon } from 'lucide-react';
import { useEffect } from 'react';
import { create } from 'zustand';
import { isViewer } from '../api/caller.ts';
import type { MenuItem } from '../ui/index.ts';

export const GROUPS = ['Flow', 'General', 'Edit', 'Arrange', 'Canvas', 'View'] as const;

/** One thing that the user can do. Menus, shortcuts, key help and the command palette are all made from these. */
export interface Command {
  label: string;
  group: (typeof GROUPS)[number];
  icon: LucideIcon;
  /** Such as `Mod+Shift+Z`. Mod is Ctrl or Cmd. */
  keys?: string;
  /** Where its keys work: on the focused canvas (the default), outside text fields, or even in them. */
  scope?: 'canvas' | 'page' | 'always';
  /** The browser turns its keys into an event of its own, such as `paste`. */
  native?: boolean;
  danger?: boolean;
  /** Whether it is closed to a viewer. By default all are, but those in General and View. */
  acts?: boolean;
  enabled?: () => boolean;
  run: () => unknown;
}

export const useCommands = create<{ commands: Command[] }>(() => ({ commands: [] }));

/** Offers these commands while the calling component is mounted. Pass the same array each time. */
export function useOfferCommands(offered: Command[]): void {
  useEffect(() => {
    useCommands.setState(({ commands }) => ({ commands: [...offered, ...commands] }));
    return () =>
      useCommands.setState(({ commands }) => ({ commands: commands.filter((command) => !offered.includes(command)) }));
  }, [offered]);
}

export function isEnabled({
  enabled,
  group,
  acts = group !== 'General' && group !== 'View',
}: Partial<Command>): boolean {
  return !(acts && isViewer()) && (enabled?.() ?? true);
}

export function menuItem(command: Command): MenuItem {
  const { label, icon, keys, danger, run } = command;
  return { label, icon, keys, danger, disabled: !isEnabled(command), onSelect: run };
}
