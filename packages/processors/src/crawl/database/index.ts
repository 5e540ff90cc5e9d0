export { CrawlDatabase } from './database.ts';
export * from './edits.ts';
export * from './queries.ts';
export type { Item, Job } from './rows.ts';
