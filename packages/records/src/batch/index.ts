export * from './base.ts';
export * from './batch.ts';
export { ByteWriter, type Words, wordsOf, wordsOfText } from './byte-writer.ts';
export * from './column.ts';
export * from './differences.ts';
export * from './new-records.ts';
export { checkDepth, MEMBER, NEWLINE } from './scanner.ts';
export { anyOf, MAX_DEPTH, skipColon, skipSpace, skipValue } from './skip.ts';
export * from './step-batch.ts';
