import { crawl } from './crawl.ts';
import { extractHtml } from './extract-html.ts';

export const crawlProcessors = [crawl, extractHtml];
