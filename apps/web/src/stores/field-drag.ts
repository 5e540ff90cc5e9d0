import type { DragEvent } from 'react';

/** The media type of a field that is dragged from a record into a setting. Its data is the field's path. */
export const FIELD_DRAG_TYPE = 'application/x-millrace-field';

export function startFieldDrag(event: DragEvent, path: string): void {
  event.dataTransfer.setData(FIELD_DRAG_TYPE, path);
  event.dataTransfer.setData('text/plain', path);
  event.dataTransfer.effectAllowed = 'copy';
}
