import { create } from 'zustand';

export type DialogName = 'commands' | 'find' | 'keys' | 'import' | 'versions' | 'start' | 'conflict' | 'sub-flow';

/** The dialog that a command has opened. */
export const useOpenDialog = create<DialogName | undefined>(() => undefined);

export function openDialog(name: DialogName): void {
  useOpenDialog.setState(name, true);
}

export function closeDialog(): void {
  useOpenDialog.setState(undefined, true);
}
