// How batches are laid out in bytes, for the engine. Processors use public.ts.
export * from './base.ts';
export * from './batch.ts';
export { ByteWriter, type Words, wordsOf, wordsOfText } from './byte-writer.ts';
export * from './column.ts';
export * from './lines.ts';
export * from './new-records.ts';
export * from './parents.ts';
export { MEMBER, NEWLINE } from './scanner.ts';
export { anyOf, MAX_DEPTH } from './skip.ts';
export * from './step-batch.ts';
