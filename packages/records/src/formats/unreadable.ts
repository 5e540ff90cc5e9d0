import { isUtf8 } from 'node:buffer';
import { type Batch, NewRecords } from '../batch/index.ts';
import type { Unreadable } from './format.ts';

export const NOT_UTF8 = "it is not valid UTF-8. Set encoding to the file's own, such as windows-1252";

/** Bytes that are not text explain whatever else is wrong with them. */
export function unreadable(line: number, bytes: Buffer, code: string, reason: string): Unreadable {
  return isUtf8(bytes) ? { line, bytes, code, reason } : { line, bytes, code: 'invalid_encoding', reason: NOT_UTF8 };
}

export function explainUnreadable({ line, reason }: Unreadable, file: string): string {
  return `Line ${line} of ${file} cannot be read: ${reason}.`;
}

/** Records that keep the text, and the very bytes if they are not valid text. */
export function unreadableBatch(items: readonly Unreadable[], file: string): Batch {
  const records = new NewRecords();
  for (const item of items) {
    const { bytes, line, code } = item;
    const attributes = { 'file.line': `${line}`, 'error.code': code, 'error.message': explainUnreadable(item, file) };
    records.add(
      { text: bytes.toString(), ...(!isUtf8(bytes) && { base64: bytes.toString('base64') }) },
      { attributes },
    );
  }
  return records.toArrival().batch;
}
