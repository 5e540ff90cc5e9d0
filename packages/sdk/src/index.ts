export * from './contract/capability.ts';
export * from './contract/connection.ts';
export * from './contract/context.ts';
export * from './contract/decode.ts';
export * from './contract/define.ts';
export * from './contract/definition.ts';
export * from './contract/expression-settings.ts';
export * from './contract/fault.ts';
export * from './contract/field-watch.ts';
export * from './contract/in-memory.ts';
export * from './contract/memory-state.ts';
export * from './contract/origin.ts';
/** @public */
export type { RecordView } from './contract/per-record.ts';
export * from './contract/record-chunks.ts';
export * from './contract/registry.ts';
export * from './contract/settings.ts';
