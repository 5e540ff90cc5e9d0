// All that `import ... from 'millrace'` gives. It is public: see docs/plugins.md and docs/library.md.

export { type ProcessorRun, type ProcessorTest, runProcessor } from '@millrace/processors/testing';
export {
  ExactNumber,
  type FieldPath,
  type Json,
  type JsonObject,
  parseJson,
  RecordError,
  stringify,
  type Value,
} from '@millrace/records';
export { Batch, checkDepth, Differences, GROUP_ATTRIBUTE, NewRecords, StepBatch } from '@millrace/records/batch';
export {
  type Chunk,
  type Context,
  condition,
  type Definition,
  defineConnection,
  defineProcessor,
  defineService,
  duration,
  expression,
  Fault,
  fieldPath,
  filePath,
  jsonObject,
  jsonValue,
  type OwnerContext,
  type ProcessorContext,
  type ProcessorDefinition,
  type RecordView,
  type ServiceDefinition,
  type SourceContext,
  secret,
  serviceId,
  setting,
  size,
  template,
} from '@millrace/sdk';
export { changeSource, followChanges } from '@millrace/sdk/kit/changes/follow-changes';
export { lookBackSetting, readInOrder } from '@millrace/sdk/kit/incremental/read-in-order';
export { cachedLookup, cacheForSetting } from '@millrace/sdk/kit/lookup/cached-lookup';
export type { LookupService } from '@millrace/sdk/kit/lookup/lookup-service';
export { COUNTERS, type Codec, KeyedState } from '@millrace/sdk/kit/state/keyed-state';
export { Pages } from '@millrace/sdk/kit/state/pages';
export { storeDeclarations, storeSettings } from '@millrace/sdk/kit/store/store-settings';
export { tableStore } from '@millrace/sdk/kit/store/table-store';
export { z } from 'zod';
export * from '../headless/run-types.ts';
export * from './ingest.ts';
export { runFlow } from './run-flow.ts';
