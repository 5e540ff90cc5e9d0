import { getIn, parseValue, plainText, stringify, type Value, type ValueObject } from '@millrace/records';
import { type Context, Fault } from '@millrace/sdk';
import { basicAuthorization, HttpClient, HttpError } from '@millrace/sdk/kit/http/index';
import { isUnavailable } from '@millrace/sdk/kit/http/retry';
import type { ServerConfig } from './settings.ts';

const MAX_ANSWER_BYTES = 256 * 2 ** 20;
/** The types of error that tell of load, or of a node or shard that is away, whichever document met them. */
const SERVER_TROUBLE =
  /rejected_execution|circuit_breaking|no_shard_available|unavailable_shards|^node_|not_master|master_not|cluster_manager_not|transport_exception|event_timeout/;
const LONGEST_REASON = 500;
const VECTORS = '_source_exclude_vectors';
const MISSING_INDEX = 'index_not_found_exception';
/** The code for a search that has expired, or that was lost with its node. */
export const SEARCH_GONE = 'elastic_search_gone';

/** What the server says against a request, or against one document of it. */
export interface Refusal {
  status: number;
  type: string;
  reason: string;
}

export interface StoredDocument {
  source: ValueObject;
  /** The condition for a write that must not undo another's. */
  version: { if_seq_no: Value | undefined; if_primary_term: Value | undefined };
}

export const listAt = (value: Value | undefined, ...path: [string, ...string[]]): ValueObject[] => {
  const list = getIn(value, path);
  return Array.isArray(list) ? list.filter((item) => item instanceof Map) : [];
};

/** Undefined if this answer, or this part of one, has no error. */
export function refusalIn(answer: Value | undefined, status: number): Refusal | undefined {
  const error = getIn(answer, ['error']);
  if (error === undefined) return status < 300 ? undefined : { status, type: '', reason: `status ${status}` };
  const cause = listAt(error, 'root_cause')[0] ?? error;
  const reasons = [getIn(cause, ['reason']) ?? cause, getIn(error, ['caused_by', 'reason'])].flatMap((it) =>
    it ? plainText(it) : [],
  );
  return {
    status,
    type: String(getIn(cause, ['type']) ?? ''),
    reason: [...new Set(reasons)].join(': ').slice(0, LONGEST_REASON),
  };
}

/** Whether the server's failure at one write of a bulk request may be that document's doing. */
export function mayBeDocumentsFault({ status, type }: Refusal): boolean {
  return (status === 429 || status >= 500) && !SERVER_TROUBLE.test(type);
}

/**
 * The calls that Elasticsearch and OpenSearch have in common. Each maker's own client rounds large numbers, and
 * Elastic's refuses OpenSearch.
 */
export class ElasticClient {
  /** The index as a step of a path. */
  readonly index: string;
  private readonly http: HttpClient;
  private readonly authorization: Record<string, string>;
  private hidesVectors = true;

  constructor(
    private readonly config: ServerConfig,
    context: Context,
  ) {
    const { url, index, user, password = '', apiKey, timeout, proxy, ca } = config;
    this.index = encodeURIComponent(index);
    // The engine does the retrying, where the user sees it.
    const limits = { retries: 0, idleMs: timeout, totalMs: timeout, maxBytes: MAX_ANSWER_BYTES };
    this.http = new HttpClient({ namedUrls: [url], proxy, ca, ...limits }, context);
    const authorization = apiKey ? `ApiKey ${apiKey}` : user && basicAuthorization(user, password);
    this.authorization = authorization ? { authorization } : {};
  }

  private get server(): string {
    return new URL(this.config.url).origin;
  }

  fault({ status, type, reason }: Refusal): Fault {
    const said = `${this.server} answered: ${reason.replace(/\.$/, '')}.`;
    if (type === MISSING_INDEX) return new Fault('elastic_no_index', `${said} Check the name of the index.`);
    if (type === 'search_context_missing_exception') return new Fault(SEARCH_GONE, said);
    if (status === 401 || status === 403) {
      return new Fault('elastic_denied', `${said} Check the user and password, or the API key, and what they may do.`);
    }
    const passing = isUnavailable(status) || SERVER_TROUBLE.test(type);
    return new Fault(passing ? 'elastic_unavailable' : 'elastic_refused', said, { passing });
  }

  /** Text is sent as JSON Lines, and anything else as JSON. */
  async attempt(
    method: string,
    path: string,
    body?: unknown,
  ): Promise<{ answer: Value | undefined; refusal?: Refusal }> {
    const isLines = typeof body === 'string';
    const type = body === undefined ? {} : { 'content-type': isLines ? 'application/x-ndjson' : 'application/json' };
    const response = await this.http
      .send({
        url: new URL(`${this.config.url.replace(/\/+$/, '')}/${path}`),
        method,
        headers: { accept: 'application/json', ...type, ...this.authorization } as Record<string, string>,
        body: isLines || body === undefined ? body : stringify(body),
        follow: () => false,
      })
      .catch((error) => {
        if (!(error instanceof HttpError)) throw error;
        const advice = error.kind === 'tls' ? ' If it has a certificate of its own, give its authority as "ca".' : '';
        const message = `No answer from ${this.server}: ${error.message}.${advice}`;
        throw new Fault('elastic_unreachable', message, { passing: error.isPassing, cause: error });
      });
    let answer: Value | undefined;
    try {
      answer = parseValue(response.body.toString());
    } catch {
      // A proxy's error page, or the empty answer to HEAD: the status says enough.
    }
    return { answer, refusal: refusalIn(answer, response.status) };
  }

  /** Throws a Fault for any refusal. */
  async call(method: string, path: string, body?: unknown): Promise<Value | undefined> {
    const { answer, refusal } = await this.attempt(method, path, body);
    if (refusal) throw this.fault(refusal);
    return answer;
  }

  /** Elasticsearch 9.2 leaves vectors out of what it gives, and a merge would lose them. Others refuse to be asked. */
  async readWhole(path: string, body: unknown): Promise<Value | undefined> {
    if (!this.hidesVectors) return this.call('POST', path, body);
    const { answer, refusal } = await this.attempt(
      'POST',
      `${path}${path.includes('?') ? '&' : '?'}${VECTORS}=false`,
      body,
    );
    if (!refusal) return answer;
    if (refusal.status !== 400 || !refusal.reason.includes(VECTORS)) throw this.fault(refusal);
    this.hidesVectors = false;
    return this.readWhole(path, body);
  }

  strangeAnswer(): Fault {
    return new Fault('elastic_strange_answer', `${this.server} does not answer as Elasticsearch does. Check the URL.`);
  }

  /** The documents that there are, as they are now and not as of the last refresh. Undefined if the index is missing. */
  async get(ids: string[]): Promise<Map<string, StoredDocument> | undefined> {
    const found = new Map<string, StoredDocument>();
    if (ids.length === 0) return found;
    const documents = listAt(await this.readWhole(`${this.index}/_mget`, { ids }), 'docs');
    if (documents.length !== ids.length) throw this.strangeAnswer();
    for (const [at, document] of documents.entries()) {
      const refusal = refusalIn(document, 200);
      if (refusal?.type === MISSING_INDEX) return undefined;
      if (refusal) throw this.fault(refusal);
      if (document.get('found') !== true) continue;
      const version = { if_seq_no: document.get('_seq_no'), if_primary_term: document.get('_primary_term') };
      found.set(ids[at] as string, { source: this.sourceOf(document), version });
    }
    return found;
  }

  sourceOf(document: ValueObject): ValueObject {
    const source = document.get('_source');
    if (source instanceof Map) return source;
    throw new Fault(
      'elastic_no_source',
      `"${this.config.index}" does not give its documents' _source, so they cannot be read.`,
    );
  }

  close(): Promise<void> {
    return this.http.close();
  }
}
