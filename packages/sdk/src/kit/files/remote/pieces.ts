import type { FileHandle } from 'node:fs/promises';

/** Sends a local file in pieces, several at once. It ends only when none is under way, also after an error. */
export async function inPieces(
  file: FileHandle,
  pieceBytes: number,
  atOnce: number,
  send: (bytes: Buffer, position: number) => Promise<unknown>,
): Promise<void> {
  const { size } = await file.stat();
  const errors: unknown[] = [];
  let next = 0;
  async function sendPieces(): Promise<void> {
    let buffer: Buffer | undefined;
    while (next < size && errors.length === 0) {
      const [position, length] = [next, Math.min(pieceBytes, size - next)];
      next += length;
      buffer ??= Buffer.allocUnsafe(length);
      const { bytesRead } = await file.read(buffer, 0, length, position);
      if (bytesRead < length) throw new Error('The draft was cut short while it was being sent.');
      await send(buffer.subarray(0, length), position);
    }
  }
  await Promise.all(Array.from({ length: atOnce }, () => sendPieces().catch((error) => errors.push(error))));
  if (errors.length > 0) throw errors[0];
}
