export * from './run-processor.ts';
export * from './test-context.ts';
