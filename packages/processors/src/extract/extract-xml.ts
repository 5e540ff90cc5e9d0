import { parsePath, plainText, type Value } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import { byFieldName, defineProcessor, setting } from '@millrace/sdk';
import { z } from 'zod';
import { checkNames, extractionSettings, textIn } from './extraction.ts';
import { parseXml, select as selectIn, xpathProblem } from './xpath.ts';

const paths = () => byFieldName(z.string().min(1).meta({ placeholder: 'XPath' })).default({});

const config = z
  .strictObject({
    select: setting(paths(), 'Fields by XPath', 'Each field gets the text of the first item that its path selects.', {
      keyTitle: 'Field',
    }),
    selectAll: setting(paths(), 'Lists by XPath', 'Each field gets a list, with an entry for every item.', {
      keyTitle: 'Field',
    }),
    markup: setting(z.boolean().default(false), 'Elements as XML', 'Gives an element with its tags, and not its text.'),
    ...extractionSettings(),
    namespaces: setting(
      byFieldName(z.string()).default({}),
      'Namespaces',
      "Each prefix of the paths, with its URI. Those of a document's root element are known anyway.",
      { advanced: true, keyTitle: 'Prefix' },
    ),
  })
  .superRefine(({ select, selectAll, into }, context) => {
    if (Object.keys({ ...select, ...selectAll }).length === 0)
      context.addIssue({ code: 'custom', path: ['select'], message: 'Add a field, with a path such as /order/@id.' });
    if (into === 'attributes') return;
    checkNames(Object.keys(select), 'select', context);
    checkNames(Object.keys(selectAll), 'selectAll', context);
  });

type Config = z.output<typeof config>;

function start(settings: Config) {
  const { select, selectAll, field, into } = settings;
  const queries = [select, selectAll].flatMap((fields) =>
    Object.entries(fields).map(([name, xpath]) => {
      return { name, xpath, isList: fields === selectAll, path: into === 'fields' && parsePath(name) };
    }),
  );

  function extract(batch: StepBatch, index: number): void {
    const text = textIn(batch, index, field);
    const document = text === undefined ? undefined : parseXml(text);
    const results = queries.map(({ xpath }) => (document ? selectIn(xpath, document, settings) : []));
    if (results.every((items) => items.length === 0)) {
      batch.route(index, 'unmatched');
      return;
    }
    for (const [at, { name, isList, path }] of queries.entries()) {
      const items = results[at] as string[];
      const value: Value = isList ? items : (items[0] ?? null);
      if (path) batch.set(index, path, value);
      else if (value !== null) batch.setAttribute(index, name, plainText(value));
    }
  }

  return { onBatch: (batch: StepBatch): void => batch.each((index) => extract(batch, index)) };
}

export const extractXml = defineProcessor<Config>({
  type: 'ExtractXml',
  category: 'transform',
  form: 'step',
  effects: 'none',
  icon: 'file-code',
  summary: 'Takes fields from XML text by XPath.',
  description:
    'For XML inside a field, or a document that ReadFile reads as `whole`. Paths are XPath 3.1, with most of its ' +
    "functions, and a name with no prefix is in the root element's default namespace. Values are text, and null " +
    'where a path selects nothing. No DTD is read, and a document that defines entities fails.',
  keywords: ['xpath', 'xml', 'soap', 'parse', 'EvaluateXPath', 'SplitXml'],
  keySettings: ['select', 'selectAll'],
  config,
  problems: ({ select, selectAll }) =>
    Object.entries({ select, selectAll }).flatMap(([key, fields]) =>
      Object.entries(fields).flatMap(([name, xpath]) => {
        const problem = xpathProblem(xpath);
        return problem ? { setting: key, code: 'bad_xpath', message: `${name}: ${problem}` } : [];
      }),
    ),
  relationships: {
    success: 'Records in which a path selected something, with the values.',
    unmatched: 'Records in which none did, or that have no text, unchanged.',
    failure: 'The text is not XML, or a path could not be evaluated.',
  },
  examples: [
    {
      title: 'Take an id and a list from a message',
      config: { select: { id: '/order/@id' }, selectAll: { teas: '//tea[@tins > 1]' } },
      input: [{ text: '<order id="7"><tea tins="2">Assam</tea><tea tins="1">Sencha</tea></order>' }],
      output: {
        success: [
          {
            text: '<order id="7"><tea tins="2">Assam</tea><tea tins="1">Sencha</tea></order>',
            id: '7',
            teas: ['Assam'],
          },
        ],
      },
    },
  ],
  reads: ({ field }) => field.reads,
  start,
});
