// Pure edits: each answers a new flow that shares what did not change.
export * from './change-type.ts';
export * from './connections.ts';
export { freeName, patched, sameData, unlessEmpty } from './entries.ts';
export * from './fragment.ts';
export * from './inputs.ts';
export * from './layout.ts';
export * from './merge.ts';
export { dropOrphanedSecrets, ownSecrets, withoutSecretMarks } from './own-secrets.ts';
export * from './ports.ts';
export * from './processors.ts';
export * from './sub-flows.ts';
