import { z } from 'zod';
import { flowSchema } from '../schema.ts';

/** A record travels as JSON text, so that no client rounds its numbers. Read it with `decodeValue`. */
const recordText = z.string().describe('A record as JSON text.');
const attributes = z.record(z.string(), z.string());

export const sampleSchema = z.object({ record: recordText, attributes: attributes.optional() });

export const queuedRecordSchema = z.object({
  /** Names this record in this queue, for retrying or removing it. */
  key: z.string(),
  /** Its id in provenance. */
  id: z.string(),
  /** From 1, in the whole queue. */
  position: z.number(),
  queuedAt: z.iso.datetime(),
  bytes: z.number(),
  /** How often it has failed. The last reason is the attribute `error.message`. */
  attempts: z.number(),
  run: z.number(),
  record: recordText,
  attributes,
});

export const queuePageSchema = z.object({
  /** The records in the queue, whatever the filter. */
  total: z.number(),
  /** Marks this moment, so that an action can leave out the records that come after it. */
  end: z.number(),
  records: z.array(queuedRecordSchema),
  /** Whether more match after this page. */
  more: z.boolean(),
});

export const outcomeSchema = z.enum(['delivered', 'queued', 'failed', 'discarded', 'dropped', 'transformed']);

export const hitSchema = z.object({
  flow: z.string(),
  id: z.string(),
  /** Its last step. */
  processor: z.string(),
  time: z.iso.datetime(),
  run: z.number().optional().describe("The number of its flow's run. History from version 0.1 has none."),
  outcome: outcomeSchema,
  /** Its last state. */
  record: recordText,
});

export const searchResultSchema = z.object({
  /** Newest first. */
  hits: z.array(hitSchema),
  /** Whether the search stopped at its limit. */
  more: z.boolean(),
  /** History from before this time has expired. */
  expiredBefore: z.iso.datetime().optional(),
  /** Says which segments the search found damaged. */
  damaged: z.string().optional(),
});

export const storyStepSchema = z.object({
  /** The index of the step that it follows. Steps form a tree where the flow fans out. */
  previous: z.number().optional(),
  processor: z.string(),
  event: z.enum([
    'received',
    'created',
    'modified',
    'routed',
    'passed',
    'sent',
    'failed',
    'transformed',
    'retried',
    'replayed',
    'dropped',
  ]),
  /** Absent where the record ended: used up in new records, or dropped from a queue. */
  relationship: z.string().optional(),
  /** The relationship is listed in `discard`. */
  discarded: z.boolean().optional(),
  time: z.iso.datetime(),
  /** The step's time for the batch, divided by its records. */
  durationMs: z.number(),
  /** The flow version that it ran under; 0 if that has expired. */
  version: z.number(),
  /** The record around the step; `diffValues` gives the changes. `before` is absent where it came into being. */
  before: recordText.optional(),
  after: recordText,
  attributes,
});

const relativesSchema = z.object({
  total: z.number(),
  /** The first few, each with the processor that made the child. `record` is absent once its history has expired. */
  records: z.array(z.object({ id: z.string(), processor: z.string(), record: recordText.optional() })),
});

export const storySchema = hitSchema.extend({
  /** In the order that they happened. */
  steps: z.array(storyStepSchema),
  parents: relativesSchema,
  children: relativesSchema,
  /** Its earliest steps have expired. */
  expired: z.boolean(),
});

export const previewRequestSchema = z.object({
  /** The draft. It may have problems elsewhere. */
  flow: flowSchema,
  /** Drafts of served flows that it includes, by id. */
  drafts: z.record(z.string(), flowSchema).optional(),
  processor: z.string(),
  /** The processor's input, or a few for each named input. Without it, samples are computed from upstream. */
  samples: z.array(sampleSchema).max(200).optional(),
  /** Earlier answers' `sources`, so that typing does not read them again. */
  sources: z.record(z.string(), z.array(sampleSchema).max(20)).optional(),
  /** Read the sources that `sources` lacks. Their positions stay as they are. */
  fetch: z.boolean().optional(),
});

export const saveTestRequestSchema = previewRequestSchema
  .omit({ fetch: true })
  .extend({ name: z.string().min(1).max(200) });

export const previewSchema = z.object({
  /** Present even when the processor's own settings are invalid, so that fields can be completed. */
  input: z.array(sampleSchema),
  /** By relationship. `from` is the index in `input`, absent for a new record. */
  output: z.record(z.string(), z.array(sampleSchema.extend({ from: z.number().optional() }))),
  /** The samples that were used, by source. */
  sources: z.record(z.string(), z.array(sampleSchema)),
  /** Upstream sources that were not read because `fetch` was not set. */
  unfetched: z.array(z.string()),
  /** For a writer: where it would send what. */
  wouldSend: z.object({ target: z.string(), text: z.string() }).optional(),
  /** Why it or a processor upstream could not run. */
  error: z.object({ processor: z.string(), message: z.string() }).optional(),
});

export const replayResultSchema = z.object({
  /** Records that reached the processor before, and go to it again. */
  replayed: z.number(),
  /** Records that never reached it, whose history has expired, or that are `refused`. */
  skipped: z.number(),
  /** Those that would give a wrong result, by the reason. */
  refused: z.array(z.object({ code: z.string(), message: z.string(), count: z.number() })),
  /** Up to 20 of them as they would arrive, to preview. */
  samples: z.array(sampleSchema),
  /** Up to 20 of all that reached it, the refused ones included. */
  arrived: z.array(sampleSchema),
  /** The processors from there on that write somewhere. */
  writers: z.array(z.string()),
});

export type Sample = z.infer<typeof sampleSchema>;
export type QueuedRecord = z.infer<typeof queuedRecordSchema>;
export type QueuePage = z.infer<typeof queuePageSchema>;
export type Outcome = z.infer<typeof outcomeSchema>;
export type Hit = z.infer<typeof hitSchema>;
export type SearchResult = z.infer<typeof searchResultSchema>;
export type StoryStep = z.infer<typeof storyStepSchema>;
export type Story = z.infer<typeof storySchema>;
export type PreviewRequest = z.infer<typeof previewRequestSchema>;
export type SaveTestRequest = z.infer<typeof saveTestRequestSchema>;
export type Preview = z.infer<typeof previewSchema>;
export type ReplayResult = z.infer<typeof replayResultSchema>;
