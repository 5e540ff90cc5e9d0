export * from './base.ts';
export * from './batch.ts';
export * from './column.ts';
export * from './new-records.ts';
export { checkDepth, type LineProblem, MAX_DEPTH, MEMBER, NEWLINE } from './scanner.ts';
export * from './step-batch.ts';
