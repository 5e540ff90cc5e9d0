import type { SettingHints } from '@millrace/flow';
import type { RdfOptions } from '@millrace/records/formats';
import { isAbsoluteIri } from '@millrace/records/rdf-terms';
import { z } from 'zod';
import { jsonObject, setting } from '../../index.ts';

export function absoluteIri(): z.ZodString {
  return z.string().trim().refine(isAbsoluteIri, 'Give a full IRI with no spaces, such as https://example.org/name.');
}

export function contextSetting(hints: SettingHints = {}) {
  return setting(
    jsonObject().optional(),
    'JSON-LD context',
    'Turns plain records into RDF, such as {"@vocab": "https://example.org/terms#"}. Records with RDF text in the field rdf need none.',
    { widget: 'json', ...hints },
  );
}

export function baseIriSetting(hints: SettingHints = {}) {
  return setting(absoluteIri().optional(), 'Base IRI', 'What relative IRIs are resolved against.', {
    advanced: true,
    placeholder: 'They stay relative',
    ...hints,
  });
}

/** Fetches each listed URL at most once, and no other. */
function fetcherOf(urls: string[]): RdfOptions['fetchContexts'] {
  const documents = new Map<string, Promise<unknown>>();
  return async (url) => {
    if (!urls.includes(url)) return undefined;
    const { fetchContext } = await import('./fetch-context.ts');
    const document = documents.get(url) ?? fetchContext(url);
    documents.set(url, document);
    document.catch(() => documents.delete(url));
    return structuredClone(await document);
  };
}

export function fetchContextsSetting(hints: SettingHints = {}) {
  return setting(
    z
      .array(z.url({ protocol: /^https?$/, error: 'Give the URL as the documents spell it.' }))
      .transform(fetcherOf)
      .optional(),
    'Contexts to fetch',
    'The URLs of JSON-LD contexts that may be fetched. No other is, whatever a document names.',
    { advanced: true, placeholder: 'None', ...hints },
  );
}

export function recordPerSetting(hints: SettingHints = {}) {
  return setting(
    z.enum(['subject', 'document']).optional(),
    'A record for each',
    'A subject comes with its blank nodes and the graph that it names. Left unset, an SDS message stays whole.',
    { placeholder: 'Subject', labels: { subject: 'Subject', document: 'Whole document' }, ...hints },
  );
}
