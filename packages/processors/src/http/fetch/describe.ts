import { isCredentialParameter } from '@millrace/flow';
import { RecordError } from '@millrace/records';
import type { Batch } from '@millrace/records/batch';
import { shownUrl } from '@millrace/sdk/kit/http/request-url';
import type { FetchConfig } from '../fetch-settings.ts';
import { groupsOf } from './batches.ts';
import { firstPage, pageRequest } from './paging.ts';
import type { Subject } from './request.ts';
import { signed } from './sign-in.ts';

function describe(config: FetchConfig, subject: Subject | undefined): string {
  const auth = config.auth?.type === 'apiKey' ? { ...config.auth, key: '***' } : config.auth;
  try {
    const { method, url, headers, body } = signed(pageRequest(config, subject, firstPage(config)), auth);
    const lines = Object.entries(headers).map(
      ([name, value]) => `${name}: ${isCredentialParameter(name) ? '***' : value}`,
    );
    const content = body === undefined ? [] : ['', typeof body === 'string' ? body : `(${body.length} bytes)`];
    return [`${method} ${shownUrl(url)}`, ...lines, ...content].join('\n');
  } catch (error) {
    if (error instanceof RecordError) return `No request: ${error.message}`;
    throw error;
  }
}

/** The first request for each record or batch, or a source's own, without its credentials. */
export function describeRequests(batch: Batch, config: FetchConfig): { target: string; text: string } {
  const subjects =
    batch.size === 0
      ? [undefined]
      : groupsOf(
          config,
          batch,
          batch.map((index) => index),
        ).map((indexes): Subject => [batch, indexes]);
  return {
    target: URL.parse(config.url.prefix)?.origin ?? 'the URL in each record',
    text: subjects.map((subject) => describe(config, subject)).join('\n\n'),
  };
}
