// Everything here also runs in a browser. Batches and formats need Node and have their own entry points.
export * from './convert.ts';
export * from './decimal.ts';
export * from './diff.ts';
export * from './json-text.ts';
export * from './path.ts';
export * from './record-error.ts';
export * from './suggest.ts';
export * from './typed.ts';
export * from './value.ts';
