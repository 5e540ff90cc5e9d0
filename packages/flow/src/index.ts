export * from './catalogue.ts';
export * from './problem.ts';
export * from './queue-id.ts';
export * from './schema.ts';
export * from './units.ts';
