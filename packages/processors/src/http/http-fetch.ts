import { defineProcessor, type SettingProblem } from '@millrace/sdk';
import { SAMPLE_FOLDER, SAMPLE_ORIGIN } from '@millrace/sdk/kit/http/sample-origin';
import { fetchConfig, WRITING_METHODS } from './fetch-settings.ts';

const misfit = (setting: string, message: string): SettingProblem => ({ setting, code: 'setting_unused', message });

export const httpFetch = defineProcessor({
  type: 'HttpFetch',
  category: 'source',
  form: 'stateful',
  effects: 'reads',
  reaches: 'http',
  writesWhen: { method: [...WRITING_METHODS] },
  icon: 'globe',
  summary: 'Calls a web API, once or for each record.',
  description:
    'With no input it is a source, which resumes in the middle of paging, and can read only what is new. With one it makes a request for each ' +
    'record or batch, and a slow or failing request holds up no other. An error status is never data. Network errors, 408, ' +
    '429, 500 and 502 to 504 are retried, but a POST or PATCH only if the server cannot have acted on it. A server ' +
    'that is down is waited for, and fails no record. Records get ' +
    '`http.status`, `http.url` and `http.header.NAME`. A URL from a record or a response reaches a private address ' +
    'only if the flow names that host.',
  keywords: [
    'InvokeHTTP',
    'HTTP Request',
    'REST',
    'API',
    'GET',
    'POST',
    'download',
    'web',
    'url',
    'pagination',
    'incremental',
    'bulk',
    'cookies',
  ],
  keySettings: ['method', 'url'],
  config: fetchConfig,
  relationships: {
    success: "The response's records, or the record with the response at the result path.",
    failure: 'Records whose request failed, unchanged, with the status and the start of the body as attributes.',
  },
  counters: ['pages'],
  examples: [
    {
      title: 'Read all pages of an API',
      config: { url: `${SAMPLE_ORIGIN}/teas.json`, recordsPath: 'items', paging: { nextUrl: 'next' } },
      files: {
        [`${SAMPLE_FOLDER}/teas.json`]: '{"items": [{"name": "Sencha"}], "next": "more.json"}',
        [`${SAMPLE_FOLDER}/more.json`]: '{"items": [{"name": "Assam"}], "next": null}',
      },
      input: [],
      output: { success: [{ name: 'Sencha' }, { name: 'Assam' }] },
    },
    {
      title: 'Add a response to each record',
      config: { url: `${SAMPLE_ORIGIN}/stock/\${sku}.json`, resultPath: 'stock' },
      files: { [`${SAMPLE_FOLDER}/stock/A 1.json`]: '{"left": 4}' },
      input: [{ sku: 'A 1' }, { sku: 'B 2' }],
      output: { success: [{ sku: 'A 1', stock: { left: 4 } }], failure: [{ sku: 'B 2' }] },
    },
  ],
  canStartOver: ({ method }) => method !== 'POST' && method !== 'PATCH',
  problems: ({ onlyNewBy }) =>
    onlyNewBy ? [misfit('onlyNewBy', 'Only a source keeps a cursor. Remove onlyNewBy, or the input.')] : [],
  inParts: true,
  previewsOnRequest: true,
  async start(config, context) {
    const { startFetchStep } = await import('./fetch/fetch-step.ts');
    // The flow's author wrote these down, as much as any setting. A file of queries may come from anyone.
    const written = (await context.queries()).flatMap(({ term, isFromFile }) =>
      !isFromFile && typeof term === 'string' && /^https?:\/\//i.test(term) ? term : [],
    );
    return startFetchStep(config, context, written);
  },
  asSource: {
    // A page may have changed by the time it is asked for again, so what was read is queued at once.
    rereadable: () => false,
    incremental: ({ onlyNewBy }) => onlyNewBy !== undefined,
    problems: ({ batch, onlyNewBy, resultPath }) => [
      ...(batch ? [misfit('batch', 'With no input there are no records to send. Connect one, or remove batch.')] : []),
      ...(onlyNewBy && resultPath
        ? [misfit('resultPath', 'onlyNewBy needs a record for each item. Remove resultPath.')]
        : []),
    ],
    async *read(config, context) {
      yield* (await import('./fetch/fetch-source.ts')).readSource(config, context);
    },
    decode: async (chunk) => (await import('@millrace/sdk/kit/http/received')).decodeReceived(chunk),
    refine(batch) {
      // They are left over from when it had an input, and must not pass for responses.
      batch.each((index) => {
        if (batch.attribute(index, 'http.status')?.startsWith('2')) return;
        batch.fail(index, 'no_input', 'No request was made for this record. Connect an input again, and retry it.');
      });
    },
  },
  preview: async (batch, config) => (await import('./fetch/describe.ts')).describeRequests(batch, config),
});
