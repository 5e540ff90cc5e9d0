export * from './capability.ts';
export { CrawlDatabase } from './database.ts';
export * from './edits.ts';
export * from './queries.ts';
export { REMOVALS_HELD } from './removals.ts';
export type { Item, Job } from './rows.ts';
