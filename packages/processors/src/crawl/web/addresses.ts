import { originOf } from '@millrace/sdk/kit/crawl/database';
import type { Addresses } from '@millrace/sdk/kit/crawl/queries';
import type { CrawlConfig } from '../crawl-settings.ts';
import { Robots } from './robots.ts';
import { Rules } from './rules.ts';

/** Spellings that people take for one page, and a crawler must not. */
function lookalikes(url: string): string[] {
  return [
    url.endsWith('/') ? url.slice(0, -1) : `${url}/`,
    url.replace(/^https?/, (scheme) => (scheme === 'http' ? 'https' : 'http')),
    url.replace(/\/\/(www\.)?/, (_, www) => (www ? '//' : '//www.')),
    url.replace(/\?.*/, ''),
    url.toLowerCase(),
  ];
}

export function webAddresses(config: CrawlConfig): Addresses {
  const rules = new Rules(config);
  const [seed = ''] = rules.seeds;
  return {
    idOf(given) {
      const text = given.trim();
      const lacksScheme = /^[^/:]+(:\d+)?(\/|$)/.test(text);
      return rules.normalise(lacksScheme ? `//${text}` : text, seed) ?? text;
    },
    async whyUnknown(id, database) {
      const origin = originOf(id);
      if (!origin) return 'It is not an http or https address, and only those are crawled.';
      const refusal = rules.refusal(id) ?? new Robots(origin, (await database.robots.get(origin)) ?? '').refusal(id);
      if (refusal) return refusal;
      const job = await database.job();
      if (!job || database.totals.tables.items === 0) return 'The rules allow it, but nothing has been crawled yet.';
      if (rules.seeds.has(id)) return 'It is a seed, which the next run will fetch.';
      const sentences = ['The rules allow it, but no crawled page or sitemap has led to it.'];
      for (const other of lookalikes(id)) {
        if (await database.items.get(other)) return `${sentences[0]} The crawl knows ${other}, which is another URL.`;
      }
      if (job.state === 'RUNNING') sentences.push('The run is not over, and may still find it.');
      else if (job.message) sentences.push(job.message);
      else if (job.counters.failed > 0) sentences.push('A page that failed may link to it: see the errors.');
      else sentences.push('Link to it, list it in a sitemap, or add it to the seeds.');
      return sentences.join(' ');
    },
  };
}
