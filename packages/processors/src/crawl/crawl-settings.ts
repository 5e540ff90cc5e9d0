import { matchesPart } from '@millrace/records/languages';
import { duration, secret, setting, size } from '@millrace/sdk';
import { networkSettings } from '@millrace/sdk/kit/http/network-settings';
import { z } from 'zod';
import { selectorProblem } from './selector-setting.ts';

const advanced = { advanced: true };
const TRACKING = ['utm_*', 'gclid', 'fbclid', 'jsessionid', 'PHPSESSID'];

function checkedText(problemOf: (text: string) => string | undefined) {
  return z.string().superRefine((text, context) => {
    const problem = problemOf(text);
    if (problem) context.addIssue(problem);
  });
}

const seed = checkedText((text) => {
  const isWhole = /^\s*https?:\/\//i.test(text) && URL.canParse(text);
  return isWhole ? undefined : 'Give a whole address, such as https://example.org/docs/.';
}).meta({ widget: 'uri' });

const pattern = checkedText((text) => {
  if (text === '') return 'Give a regular expression, such as /archive/.';
  try {
    matchesPart('', text);
  } catch (error) {
    return `${(error as Error).message.replace(/\.$/, '')}. Write a regular expression, such as \\.pdf$, not a glob.`;
  }
});

const host = z
  .string()
  .regex(/^(\*\.)?[^\s/*@]+$/, 'Give a host alone, such as blog.example.org or *.example.org.')
  .toLowerCase();

const limit = (fallback: number, title: string, description: string) =>
  setting(z.int().min(1).default(fallback), title, description, advanced);

export const crawlConfig = z.strictObject({
  seeds: setting(z.array(seed).min(1), 'Seeds', 'The pages or sitemaps to start from.'),
  delay: setting(
    duration().prefault('1s'),
    'Delay',
    'The pause between two requests to a host. A longer Crawl-delay in robots.txt wins.',
  ),
  scope: setting(
    z.enum(['folder', 'host']).default('folder'),
    'Stay within',
    'How far from a seed links are followed.',
    {
      labels: { folder: "The seed's folder", host: 'The whole host' },
    },
  ),
  depth: setting(z.int().min(0).max(1e6).default(10), 'Depth', 'The most links between a seed and a page.'),
  maxPages: setting(
    z.int().min(1).default(10_000),
    'Pages per run',
    'A run ends after fetching this many URLs, and then removes nothing.',
  ),
  include: setting(
    z.array(pattern).default([]),
    'Include',
    'Regular expressions. If any are given, a link is followed only if its URL contains a match.',
    { placeholder: 'Every URL' },
  ),
  exclude: setting(
    z.array(pattern).default([]),
    'Exclude',
    'Regular expressions for URLs to leave out, such as \\.pdf$.',
    { placeholder: 'None' },
  ),
  hosts: setting(z.array(host).default([]), 'Other hosts', 'Further hosts to crawl, such as *.example.org.', advanced),
  priorities: setting(
    z.record(pattern, z.int().min(-1000).max(1000).meta({ title: 'Priority' })).default({}),
    'Priorities',
    'URLs that match go first if their number is above 0, and last if it is below. The first match counts.',
    { ...advanced, keyTitle: 'Pattern' },
  ),
  recheck: setting(
    z.enum(['always', 'adaptive']).default('always'),
    'Recheck pages',
    'Adaptive starts at a day, and waits longer for a page that does not change: from a minute to 30 days.',
    { ...advanced, labels: { always: 'In every run', adaptive: 'Adaptively' } },
  ),
  compare: setting(
    checkedText(selectorProblem).optional(),
    'Compare only',
    'A CSS selector, such as main. Only its text tells whether a page has changed, so clocks and tokens do not.',
    { ...advanced, placeholder: 'The whole page' },
  ),
  removeUnlinked: setting(
    z.boolean().default(false),
    'Remove unlinked pages',
    'After a run with no errors, pages that nothing links to are removed although they still answer.',
    advanced,
  ),
  sitemaps: setting(z.boolean().default(true), 'Read sitemaps', 'Reads those that robots.txt names.', advanced),
  canonical: setting(
    z.boolean().default(false),
    'Trust canonical links',
    'A page whose rel=canonical names another URL of the crawl counts as a redirect to it.',
    advanced,
  ),
  stripParameters: setting(
    z.array(z.string().min(1)).default(TRACKING),
    'Ignored parameters',
    'These are taken out of URLs. A final * stands for anything.',
    { ...advanced, placeholder: TRACKING.join(', ') },
  ),
  sortQuery: setting(z.boolean().default(false), 'Sort queries', 'Takes ?a=1&b=2 and ?b=2&a=1 for one URL.', advanced),
  concurrency: setting(
    z.int().min(1).max(64).default(1),
    'Requests at a time',
    'To one host. Raise it only for a site of your own.',
    advanced,
  ),
  retries: setting(
    z.int().min(0).max(10).default(3),
    'Retries',
    'After a network error, 408, 429, 500 or 502 to 504. They wait 1 s, 2 s, 4 s and so on.',
    advanced,
  ),
  timeout: setting(duration().prefault('30s'), 'Timeout', 'How long a server may be silent.', advanced),
  maxDuration: setting(duration().optional(), 'Time per run', 'A run ends after this long, and then removes nothing.', {
    ...advanced,
    placeholder: 'No limit',
  }),
  maxPageSize: setting(
    size()
      .prefault('10MB')
      .refine((bytes) => bytes <= 32 * 2 ** 20, 'A page may take at most 32MB.'),
    'Largest page',
    'After decompression. A larger one is an error.',
    advanced,
  ),
  maxUrlLength: limit(2048, 'Longest URL', 'In characters.'),
  maxSegmentRepeats: limit(3, 'Repeats in a path', 'How often one segment may occur in a path.'),
  maxQueryVariants: limit(1000, 'Queries per path', 'How many URLs may differ in their query alone.'),
  maxLinks: limit(5000, 'Links per page', 'Further links of a page are skipped.'),
  user: setting(z.string().optional(), 'User', "For basic sign-in. It is sent to the seeds' origins only.", advanced),
  password: setting(secret().optional(), 'Password', 'For basic sign-in.', advanced),
  headers: setting(
    z.record(z.string().regex(/^[\w-]+$/, 'Give a header name, such as Cookie.'), z.string()).default({}),
    'Headers',
    "Sent to the seeds' origins only. Cookies and tokens are kept as secrets.",
    { ...advanced, keyTitle: 'Name' },
  ),
  ...networkSettings,
});

export type CrawlConfig = z.infer<typeof crawlConfig>;
