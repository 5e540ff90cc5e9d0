// node crawlee.js INSTALL_FOLDER SEED CONCURRENCY OUTPUT
// Tuned for speed: its queue stays in memory, it starts at full concurrency and never scales down, it keeps no
// sessions, and links that are known already never reach the queue.
import { createWriteStream } from 'node:fs';
import { createRequire } from 'node:module';

const [folder, seed, width, file] = process.argv.slice(2);
const { CheerioCrawler, Configuration, LogLevel, log } = createRequire(`${folder}/`)('@crawlee/cheerio');
const concurrency = Number(width);
const output = createWriteStream(file);
const seen = new Set([seed]);
log.setLevel(LogLevel.ERROR);

const crawler = new CheerioCrawler(
  {
    minConcurrency: concurrency,
    maxConcurrency: concurrency,
    autoscaledPoolOptions: { desiredConcurrency: concurrency, maybeRunIntervalSecs: 0.05 },
    useSessionPool: false,
    persistCookiesPerSession: false,
    preNavigationHooks: [(_, options) => void Object.assign(options, { useHeaderGenerator: false, http2: false })],
    async requestHandler({ $, request: { url } }) {
      const description = $('meta[name=description]').attr('content');
      output.write(`${JSON.stringify({ url, title: $('title').text(), description, text: $('main').text() })}\n`);
      const found = [];
      for (const { attribs } of $('a[href]').toArray()) {
        const link = new URL(attribs.href, url).href;
        if (!link.startsWith(seed) || seen.has(link)) continue;
        seen.add(link);
        found.push({ url: link });
      }
      if (found.length > 0) await crawler.requestQueue.addRequests(found);
    },
  },
  new Configuration({ persistStorage: false }),
);
await crawler.run([seed]);
output.end();
