import { Fault } from '../../index.ts';
import { HttpClient, HttpError } from '../http/index.ts';

const PATIENCE_MS = 30_000;

/** A JSON-LD context that the flow's author has named. */
export async function fetchContext(url: string): Promise<unknown> {
  const unusable = (reason: string, passing: boolean): Fault =>
    new Fault('context_unavailable', `The JSON-LD context ${url} cannot be used: ${reason}.`, { passing });
  const client = new HttpClient(
    { namedUrls: [url], retries: 0, totalMs: PATIENCE_MS },
    { signal: new AbortController().signal, resolvePath: (path) => path },
  );
  try {
    const headers = { accept: 'application/ld+json, application/json' };
    const { status, body } = await client.send({ url: new URL(url), headers });
    if (status !== 200) throw unusable(`the server answered ${status}`, status === 429 || status >= 500);
    return JSON.parse(new TextDecoder().decode(body));
  } catch (error) {
    if (error instanceof HttpError) throw unusable(error.message, error.isPassing);
    throw error instanceof SyntaxError ? unusable('it is not JSON', false) : error;
  } finally {
    await client.close();
  }
}
