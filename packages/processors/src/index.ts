export * from './built-in.ts';
export * from './context.ts';
export * from './decode.ts';
export * from './define.ts';
export * from './definition.ts';
export * from './expression-settings.ts';
export * from './fault.ts';
export * from './field-watch.ts';
export * from './files/sync-folder.ts';
export * from './http/sample-origin.ts';
export * from './lookup/lookup-service.ts';
export * from './memory-state.ts';
export * from './origin.ts';
/** @public */
export type { RecordView } from './per-record.ts';
export * from './record-chunks.ts';
export * from './registry.ts';
export * from './settings.ts';
export * from './shared/field-types.ts';
