import type { Datasource } from '@millrace/flow/api';
import type { JsonObject } from '@millrace/records';
import { Capability, type Context } from '../../index.ts';
import type { Addresses } from './queries.ts';

/** What a source says of the crawl database that it keeps in its state. */
export interface DatasourceDeclaration {
  type: Datasource['type'];
  /** The settings to show, with no secret. */
  properties: JsonObject;
  addresses(context: Pick<Context, 'resolvePath'>): Promise<Addresses>;
}

export const CRAWL_DATABASE = new Capability<DatasourceDeclaration>('crawlDatabase');
