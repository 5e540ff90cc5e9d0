import { UNIT } from '@millrace/flow';
import { convert, RecordError, type Value } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import { defineProcessor } from '@millrace/sdk';
import { noQuery, ownQuery } from '@millrace/sdk/kit/queries/query';

/** ExtractHtml's field, the unit's, and the unit's second name for it. */
const CONTENT = [
  ['text', 'body', UNIT.body],
  ['title', 'title', UNIT.title],
  ['description', 'description', UNIT.description],
  ['author', 'author', UNIT.author],
  ['language', 'language', UNIT.language],
] as const;

const TEXT = /^(text\/|application\/(xhtml|xml|json))/i;
const PICTURE = /^https?:[^?#]*\.(png|jpe?g)([?#]|$)/i;

function kindOf(contentType: string): string {
  return /^(image|video)(?=\/)/i.exec(contentType)?.[0].toLowerCase() ?? 'document';
}

/** A date that could be read in several ways stays as the page spells it. */
function asDate(text: Value): Value {
  try {
    return convert(text, 'date', { timeZone: 'UTC' });
  } catch (error) {
    if (error instanceof RecordError) return text;
    throw error;
  }
}

function unitOf(batch: StepBatch, index: number): Map<string, Value> {
  const term = ownQuery(batch, index)?.term;
  if (term === undefined) throw noQuery();
  const unit = new Map<string, Value>().set(UNIT.idFields, ['location']).set('location', term).set(UNIT.href, term);
  const entry = (type: string, url: Value): Value => new Map<string, Value>().set('type', type).set('term', url);
  const type = batch.attribute(index, 'http.header.content-type') ?? 'text/html';
  if (!TEXT.test(type)) return unit.set(UNIT.media, [entry(kindOf(type), term)]);
  const body = batch.get(index, ['body']);
  if (!/html/i.test(type) && typeof body === 'string')
    return unit
      .set(UNIT.media, [entry('url', term)])
      .set('body', body)
      .set(UNIT.body, body);
  const images = [batch.get(index, ['images']) ?? []].flat();
  const pictures = [...new Set(images)].filter((url) => PICTURE.test(String(url)));
  unit.set(UNIT.media, [entry('url', term), ...pictures.map((url) => entry('image', url))]);
  // What is not found is left out, since null would replace what an earlier run or a person has stored.
  for (const [from, ...names] of CONTENT) {
    const value = batch.get(index, [from]);
    if (value) for (const name of names) unit.set(name, value);
  }
  const published = batch.get(index, ['published']);
  const created = published && asDate(published);
  if (created) unit.set('created', created).set(UNIT.dates, new Map([['source', created]]));
  return unit;
}

export const webUnit = defineProcessor({
  type: 'WebUnit',
  category: 'transform',
  form: 'step',
  effects: 'none',
  icon: 'newspaper',
  summary: "Makes a fetched page or file into a unit like those of Sugarcube's http_import.",
  description:
    "The unit's `location` is the term of the record's query, and the Content-Type that HttpFetch saw tells its " +
    'kind. A page comes from ExtractHtml, with its pictures listed in `images`. Other text is taken from `body` as it ' +
    'is. Anything else is an image, a video or a document. Identify then fills the unit in.',
  keywords: ['http_import', 'page', 'unit', 'Sugarcube'],
  relationships: { success: 'The units.', failure: 'Records that come from no query.' },
  examples: [
    {
      title: 'A page with a picture',
      config: {},
      attributes: { 'query.json': '{"type":"http_url","term":"https://example.org/"}' },
      input: [{ title: 'Weir', author: null, images: ['https://example.org/weir.png'] }],
      output: {
        success: [
          {
            title: 'Weir',
            [UNIT.title]: 'Weir',
            location: 'https://example.org/',
            [UNIT.href]: 'https://example.org/',
            [UNIT.idFields]: ['location'],
            [UNIT.media]: [
              { type: 'url', term: 'https://example.org/' },
              { type: 'image', term: 'https://example.org/weir.png' },
            ],
          },
        ],
      },
    },
  ],
  start: () => ({
    onBatch(batch) {
      const names = batch.fieldNames();
      batch.each((index) => {
        const unit = unitOf(batch, index);
        for (const name of names) if (!unit.has(name)) batch.remove(index, [name]);
        for (const [name, value] of unit) batch.set(index, [name], value);
      });
    },
  }),
});
