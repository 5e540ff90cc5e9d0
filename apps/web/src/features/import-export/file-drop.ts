import type { DragEvent } from 'react';
import { create } from 'zustand';
import { openDialog } from '../../stores/dialogs.ts';

/** The file that the import dialog looks at. */
export const useImportFile = create<File | undefined>(() => undefined);

export function chooseFile(file: File | undefined): void {
  useImportFile.setState(file, true);
}

function onDrag(event: DragEvent): void {
  if (!event.dataTransfer.types.includes('Files')) return;
  event.preventDefault();
  const [file] = event.dataTransfer.files;
  if (!file) return;
  chooseFile(file);
  openDialog('import');
}

/** Props that have an element offer a dropped file for import. */
export const importOnDrop = { onDragOver: onDrag, onDrop: onDrag };
