import { isObject, plainText, type Value } from '@millrace/records';
import { Copy, Route, TextCursorInput } from 'lucide-react';
import { trace } from '../../stores/provenance/panel-state.ts';
import { type MenuItem, toast, toastError } from '../../ui/index.ts';
import { whereFor } from './fields.ts';

export async function copyText(text: string, what: string): Promise<void> {
  try {
    await navigator.clipboard.writeText(text);
    toast(`Copied ${what}`);
  } catch {
    toastError('The browser does not let this page use the clipboard.');
  }
}

/** What a field offers, in any view of a record. */
export function fieldMenu(path: string, value: Value | undefined): MenuItem[] {
  const copyPath = { label: 'Copy path', icon: TextCursorInput, onSelect: () => copyText(path, path) };
  if (value === undefined) return [copyPath];
  return [
    copyPath,
    { label: 'Copy value', icon: Copy, onSelect: () => copyText(plainText(value), 'the value') },
    {
      label: 'Trace this value',
      icon: Route,
      disabled: Array.isArray(value) || isObject(value),
      onSelect: () => trace(whereFor(path, value)),
    },
  ];
}
