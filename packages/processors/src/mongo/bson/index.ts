// Importing this loads the MongoDB driver, so it has an entry point of its own.
export * from './from-bson.ts';
export * from './plain-json.ts';
export * from './to-bson.ts';
