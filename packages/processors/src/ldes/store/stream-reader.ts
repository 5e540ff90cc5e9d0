import type { Fragment, MemberPage, StreamSummary } from '@millrace/flow/api';
import { grouped, iri, isBlank, parseRdf, RDF, shortTerm, type Term, textOf } from '@millrace/records/rdf';
import { toTrig } from '@millrace/records/rdf-text';
import type { Context } from '@millrace/sdk';
import type { StreamPage, StreamStore } from '../event-streams.ts';
import { type StreamDescription, streamProperty } from '../sds/metadata.ts';
import { DCT, TREE } from '../sds/terms.ts';
import type { StoreConfig } from '../store-settings.ts';
import { type Collections, findByIds, StoreConnection } from './collections.ts';
import { STREAM_TYPE, type StoredRelation, storedTerm } from './layout.ts';
import { PageQuads } from './page-quads.ts';
import { isWaitingPage } from './stream-tree.ts';

const SIGNS = new Map([
  [TREE.EqualToRelation, '='],
  [TREE.GreaterThanOrEqualToRelation, '≥'],
  [TREE.GreaterThanRelation, '>'],
  [TREE.LessThanOrEqualToRelation, '≤'],
  [TREE.LessThanRelation, '<'],
]);
const sizeOf = (field: string | object): object => ({ $size: { $ifNull: [field, []] } });
const localName = (term: Term): string => textOf(term).replace(/.*[#/](?=.)/, '');

/** Such as `time ≥ 2025-06-30T14:05:00.000Z`. A plain relation has none. */
function conditionOf(relation: StoredRelation): string[] {
  const [type, path, value] = [iri(relation.type), storedTerm(relation.path), storedTerm(relation.value)];
  if (!value) return [];
  const steps = !path
    ? []
    : isBlank(path.term)
      ? path.quads.flatMap((it) => (it[1] === RDF.first ? it[2] : []))
      : [path.term];
  const shown = isBlank(value.term) ? shortTerm(value.term) : textOf(value.term);
  return [`${steps.map(localName).join('/')} ${SIGNS.get(type) ?? localName(type)} ${shown}`.trim()];
}

async function descriptionOf({ meta }: Collections, id: string): Promise<StreamDescription> {
  return { id, quads: parseRdf((await meta.findOne({ type: STREAM_TYPE, id }))?.value ?? '') };
}

/** Reads what is stored, by us or by another writer of the same layout. */
export class StoredStreams implements StreamStore {
  private readonly connection: StoreConnection;
  /** Finding one takes a scan of the stream's buckets. */
  private readonly roots = new Map<string, string>();

  constructor(config: StoreConfig, context: Context) {
    this.connection = new StoreConnection(config, context);
  }

  list(): Promise<StreamSummary[]> {
    return this.connection.use(async (collections) => {
      const totals = await collections.index
        .aggregate([
          {
            $group: {
              _id: '$streamId',
              fragments: { $sum: 1 },
              members: { $sum: sizeOf('$members') },
              updated: { $max: '$updated' },
            },
          },
          { $sort: { _id: 1 } },
        ])
        .toArray();
      return Promise.all(
        totals.map(async ({ _id: id, fragments, members, updated }) => {
          const title = streamProperty(await descriptionOf(collections, id), DCT.title);
          return {
            id,
            title: title && textOf(title.term),
            fragments,
            members,
            updated: new Date(updated ?? 0).toISOString(),
          };
        }),
      );
    });
  }

  fragments(
    streamId: string,
    parent: string | undefined,
    offset: number,
    limit: number,
  ): ReturnType<StreamStore['fragments']> {
    return this.connection.use(async (collections) => {
      const { index } = collections;
      const above =
        parent === undefined ? null : await index.findOne({ streamId, id: parent }, { projection: { relations: 1 } });
      const root = parent === undefined ? await this.rootOf(collections, streamId) : undefined;
      const links =
        root === undefined ? [...grouped(above?.relations ?? [], (it) => it.bucket)] : [[root, []] as const];
      const shown = links.slice(offset, offset + limit);
      const counts = { members: sizeOf('$members'), children: sizeOf({ $setUnion: '$relations.bucket' }) };
      const found = await index
        .find({ streamId, id: { $in: shown.map(([id]) => id) } }, { projection: { id: 1, immutable: 1, ...counts } })
        .toArray();
      const byId = new Map(found.map((it) => [it.id, it as unknown as Fragment]));
      const fragments = shown.map(([id, relations]) => {
        const { members = 0, children = 0, immutable = false } = byId.get(id) ?? {};
        return { id, members, children, immutable, conditions: relations.flatMap(conditionOf) };
      });
      return { fragments, total: links.length };
    });
  }

  members(streamId: string, fragment: string, offset: number, limit: number): Promise<MemberPage> {
    return this.connection.use(async ({ index, data }) => {
      const all = (await index.findOne({ streamId, id: fragment }, { projection: { members: 1 } }))?.members ?? [];
      const shown = all.slice(offset, offset + limit);
      const texts = new Map((await findByIds(data, shown)).map((it) => [it.id, toTrig(parseRdf(it.data))]));
      return { members: shown.map((id) => ({ id, rdf: texts.get(id) })), total: all.length };
    });
  }

  page(streamId: string, address: string, id?: string): Promise<StreamPage | undefined> {
    return this.connection.use(async (collections) => {
      const [root, bucket] = await Promise.all([
        this.rootOf(collections, streamId),
        id === undefined ? undefined : collections.index.findOne({ streamId, id }),
      ]);
      // A client may still hold the address of a page whose members have moved.
      const shown =
        bucket ??
        (id !== undefined && isWaitingPage(id) ? { streamId, id, members: [], created: 0, updated: 0 } : undefined);
      if (root === undefined || (id !== undefined && !shown)) return undefined;
      const description = await descriptionOf(collections, streamId);
      const quads = new PageQuads(address);
      quads.describe(description, root, id === undefined || id === root);
      if (shown) {
        const data = new Map((await findByIds(collections.data, shown.members ?? [])).map((it) => [it.id, it.data]));
        quads.list(shown, data);
      }
      return { quads: quads.all, isImmutable: bucket?.immutable === true };
    });
  }

  close(): Promise<void> {
    return this.connection.close();
  }

  private async rootOf({ index }: Collections, streamId: string): Promise<string | undefined> {
    const find = async (filter: object): Promise<string | undefined> =>
      (await index.findOne({ streamId, root: true, ...filter }, { projection: { id: 1 }, sort: { created: 1 } }))?.id;
    const known = this.roots.get(streamId);
    const root = (known === undefined ? undefined : await find({ id: known })) ?? (await find({}));
    if (root !== undefined) this.roots.set(streamId, root);
    return root;
  }
}
