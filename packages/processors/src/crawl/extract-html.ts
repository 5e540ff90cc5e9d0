import { type FieldPath, type Json, parsePath, RecordError } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import { byFieldName, defineProcessor, fieldPath, setting } from '@millrace/sdk';
import { z } from 'zod';
import { isHtml } from './html/outline.ts';
import { selectorProblem } from './selector-setting.ts';

const FACTS = ['title', 'description', 'author', 'language', 'published', 'modified', 'text', 'links'] as const;
const URL_ATTRIBUTES = new Set(['href', 'src', 'action', 'poster', 'cite']);

/** A selector, perhaps followed by `@attribute`. */
const selection = z
  .string()
  .meta({ placeholder: 'Selector' })
  .transform((text, context) => {
    const [, css = text, attribute] = /^(.*?)\s*@([\w:-]+)$/s.exec(text) ?? [];
    const problem = selectorProblem(css);
    if (problem) context.addIssue(problem);
    return { css, attribute: attribute?.toLowerCase() };
  });

const selections = () => byFieldName(selection).default({});

const config = z.strictObject({
  select: setting(
    selections(),
    'Fields by selector',
    'Each field gets the text of the first match of a CSS selector, or with "a.next @href" an attribute.',
    { keyTitle: 'Field' },
  ),
  selectAll: setting(selections(), 'Lists by selector', 'Each field gets a list, with an entry for every match.', {
    keyTitle: 'Field',
  }),
  keepHtml: setting(z.boolean().default(true), 'Keep the HTML', 'Turn it off to remove the field that was read.'),
  extract: setting(
    z.array(z.enum(FACTS)).default([...FACTS]),
    'Standard fields',
    'Which of them to set. One that a page does not have is null.',
    { advanced: true, placeholder: 'All of them' },
  ),
  field: setting(fieldPath().prefault('body'), 'HTML field', 'The field that holds the page.', { advanced: true }),
  urlField: setting(
    fieldPath().prefault('url'),
    'URL field',
    'The address that relative links start from, unless the record has a finalUrl.',
    { advanced: true },
  ),
});

type Config = z.infer<typeof config>;

async function start({ select, selectAll, keepHtml, extract, field, urlField }: Config) {
  const { factsOf, absolute } = await import('./html/page-facts.ts');
  const chosen = [...Object.entries(select), ...Object.entries(selectAll)];
  const dom = chosen.length > 0 ? await import('./html/selectors.ts') : undefined;
  const queries = chosen.map(([name, { css, attribute }], at) => ({
    path: parsePath(name),
    find: dom?.selector(css),
    attribute,
    isList: at >= Object.keys(select).length,
  }));

  function* fieldsOf(html: string, url: string | undefined): Iterable<[FieldPath, Json]> {
    const facts = factsOf(html, url);
    for (const name of extract) yield [[name], facts[name] ?? null];
    if (!dom) return;
    const tree = dom.treeOf(html);
    for (const { path, find, attribute, isList } of queries) {
      const found = (find?.(tree) ?? []).filter(({ attribs }) => !attribute || Object.hasOwn(attribs, attribute));
      const values = (isList ? found : found.slice(0, 1)).map((element) => {
        if (!attribute) return dom.textOf(element);
        const value = element.attribs[attribute] as string;
        return URL_ATTRIBUTES.has(attribute) ? absolute(value, facts.base) : value;
      });
      yield [path, isList ? values : (values[0] ?? null)];
    }
  }

  function extractFrom(batch: StepBatch, index: number): void {
    const html = batch.get(index, field);
    if (typeof html !== 'string') {
      const found = html === undefined ? 'is missing' : 'is not text';
      throw new RecordError('no_html', `"${field.join('.')}" ${found}. Set HTML field to the one that holds the page.`);
    }
    const url = batch.get(index, ['finalUrl']) ?? batch.get(index, urlField);
    if (!keepHtml) batch.remove(index, field);
    for (const [path, value] of fieldsOf(html, typeof url === 'string' ? url : undefined))
      batch.set(index, path, value);
  }

  return {
    onBatch(batch: StepBatch, count: (counter: string, amount: number) => void): void {
      batch.each((index) => {
        if (batch.attribute(index, 'change') === 'removed') return;
        const type = batch.get(index, ['contentType']);
        if (typeof type === 'string' && !isHtml(type)) count('notHtml', 1);
        else extractFrom(batch, index);
      });
    },
  };
}

export const extractHtml = defineProcessor<Config>({
  type: 'ExtractHtml',
  category: 'transform',
  form: 'step',
  effects: 'none',
  icon: 'code-xml',
  summary: "Takes a page's title, text, links and chosen fields from its HTML.",
  description:
    'Sets `title`, `description`, `author`, `language`, `published`, `modified`, `text` and `links`. The text leaves ' +
    'out scripts, menus and footers, and is that of `<main>` if the page has one. Dates stay as the page spells ' +
    "them. Crawl's `removed` records, and records whose `contentType` is not HTML, pass unchanged. No script is run.",
  keywords: ['scrape', 'css', 'selector', 'parse', 'web page', 'readability', 'metadata', 'GetHTMLElement'],
  keySettings: ['select', 'selectAll'],
  config,
  problems: ({ select, selectAll }) =>
    Object.entries({ select, selectAll }).flatMap(([setting, fields]) =>
      Object.keys(fields).flatMap((name) => {
        const problem = fieldPath().safeParse(name).error?.issues[0];
        return problem ? { setting, code: 'bad_path', message: problem.message } : [];
      }),
    ),
  relationships: { success: 'The records, with the fields added.', failure: 'Records that have no HTML to read.' },
  examples: [
    {
      title: 'Take the title, the links and a price',
      config: { extract: ['title', 'links'], select: { price: '.price' }, keepHtml: false },
      input: [
        {
          url: 'https://example.org/teas/',
          body: '<title>Sencha</title><p class="price">4.50</p><a href="assam">Assam</a>',
        },
      ],
      output: {
        success: [
          {
            url: 'https://example.org/teas/',
            title: 'Sencha',
            links: ['https://example.org/teas/assam'],
            price: '4.50',
          },
        ],
      },
    },
  ],
  start,
});
