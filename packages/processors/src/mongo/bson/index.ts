// Importing this loads the MongoDB driver, so it has an entry point of its own.
export * from './encode.ts';
export { Field } from './field.ts';
export * from './first-page.ts';
export { fromBson } from './from-bson.ts';
export * from './keyed-list.ts';
export * from './stored-document.ts';
export * from './to-bson.ts';
