import type { Context } from '../../contract/context.ts';
import { Fault } from '../../contract/fault.ts';
import { basicAuthorization, HttpClient, HttpError } from '../http/index.ts';
import type { RegistrySettings } from './settings.ts';

const MEDIA_TYPE = 'application/vnd.schemaregistry.v1+json';
const UNKNOWN_SUBJECT = 40401;
const UNKNOWN_SCHEMA = 40403;
const KEPT_SCHEMAS = 1000;

/** A schema's text, and those of the schemas that it refers to. Or why the messages that name it cannot be read. */
export type Registered = { text: string; referenced: string[] } | { problem: string };

interface Entry {
  id: number;
  schema: string;
  /** Absent for Avro. */
  schemaType?: string;
  references?: { subject: string; version: number }[];
}

/** A client of Confluent's schema registry API. */
export class SchemaRegistry {
  private readonly client: HttpClient;
  private readonly known = new Map<number, Registered>();

  constructor(
    private readonly settings: RegistrySettings,
    context: Context,
  ) {
    this.client = new HttpClient({ namedUrls: [settings.url], ca: settings.ca, retries: 1, backOffMs: 200 }, context);
  }

  async byId(id: number): Promise<Registered> {
    let schema = this.known.get(id);
    if (schema) return schema;
    const entry = await this.ask<Entry>(`schemas/ids/${id}`, { absent: UNKNOWN_SCHEMA });
    if (!entry) return { problem: `the registry has no schema with the id ${id}` };
    const { schemaType = 'AVRO', schema: text } = entry;
    schema =
      schemaType === 'AVRO'
        ? { text, referenced: await this.referencedBy(entry, new Set()) }
        : { problem: `the schema ${id} is ${schemaType}, not Avro` };
    if (this.known.size >= KEPT_SCHEMAS) this.known.clear();
    this.known.set(id, schema);
    return schema;
  }

  /** The id of the given schema, which is registered if it is new, or else of the subject's latest. */
  async idOf(subject: string, schema: string | undefined): Promise<number> {
    const versions = `subjects/${encodeURIComponent(subject)}/versions`;
    const entry = await (schema === undefined
      ? this.ask<Entry>(`${versions}/latest`, { absent: UNKNOWN_SUBJECT })
      : this.ask<Entry>(versions, { body: JSON.stringify({ schema }) }));
    if (entry) return entry.id;
    throw new Fault(
      'unknown_subject',
      `The schema registry has no subject "${subject}". Set subject, or give a schema.`,
    );
  }

  async subjects(): Promise<string[]> {
    return (await this.ask<string[]>('subjects')) ?? [];
  }

  async close(): Promise<void> {
    await this.client.close();
  }

  private async referencedBy({ references = [] }: Entry, seen: Set<string>): Promise<string[]> {
    const texts: string[] = [];
    for (const { subject, version } of references) {
      const path = `subjects/${encodeURIComponent(subject)}/versions/${Number(version)}?deleted=true`;
      if (seen.has(path)) continue;
      const entry = (await this.ask<Entry>(path)) as Entry;
      texts.push(...(await this.referencedBy(entry, seen.add(path))), entry.schema);
    }
    return texts;
  }

  /** Only the registry's own code for it shows that something is `absent`: a wrong URL gives 404 too. */
  private async ask<Answer>(
    path: string,
    { absent, body }: { absent?: number; body?: string } = {},
  ): Promise<Answer | undefined> {
    const { url: base, username, password = '' } = this.settings;
    const url = new URL(path, base.replace(/\/*$/, '/'));
    const headers = {
      accept: MEDIA_TYPE,
      ...(body && { 'content-type': MEDIA_TYPE }),
      ...(username && { authorization: basicAuthorization(username, password) }),
    };
    const request = { url, headers, ...(body && { method: 'POST', body }) };
    const { status, body: bytes } = await this.client.send(request).catch((error) => {
      if (!(error instanceof HttpError)) throw error;
      const message = `The schema registry at ${url.host} cannot be reached: ${error.message}.`;
      throw new Fault('registry_unreachable', message, { passing: error.isPassing });
    });
    const answer = await new Response(bytes).json().catch(() => undefined);
    const { error_code: code, message = "not a registry's answer" } = (answer ?? {}) as Record<string, unknown>;
    if (status === 200 && answer) return answer as Answer;
    if (absent && code === absent) return undefined;
    const advice = status === 401 || status === 403 ? ' Check its user and password.' : '';
    const text = `The schema registry answers ${url.pathname} with ${status}: ${`${message}`.slice(0, 300)}.${advice}`;
    throw new Fault('registry_refused', text, { passing: status >= 500 || status === 429 });
  }
}
