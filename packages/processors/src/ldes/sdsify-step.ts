import { decodeValue, quote, RecordError, type ValueObject } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import type { Escape } from '@millrace/records/languages';
import {
  convertRecord,
  Graph,
  iri,
  isIri,
  literal,
  parseRdf,
  type Quad,
  RDF,
  rdfTextOf,
  type Term,
  textOf,
  toNQuads,
} from '@millrace/records/rdf';
import type { OwnedStep, OwnerContext } from '@millrace/sdk';
import { percentEncoded } from './bucket-ids.ts';
import { bare } from './sds/described.ts';
import { checkMember, memberQuads } from './sds/read-message.ts';
import { DCT, LDES, SDS } from './sds/terms.ts';
import { timestampOf } from './sds/time.ts';
import { messageText } from './sds/write-message.ts';
import type { SdsifyConfig } from './sdsify.ts';

const DESCRIBED = 'described';

interface Member {
  member: string;
  quads: Quad[];
  instant: number;
}

function metadataOf({ stream, title, timestampPath, versionOfPath }: SdsifyConfig): string {
  const dataset = iri(`${stream}${stream.includes('#') ? '-' : '#'}dataset`);
  const properties = [
    [DCT.title, title && literal(title)],
    [LDES.timestampPath, timestampPath && iri(timestampPath)],
    [LDES.versionOfPath, versionOfPath && iri(versionOfPath)],
  ] as const;
  return toNQuads([
    [iri(stream), RDF.type, SDS.Stream, ''],
    [iri(stream), SDS.dataset, dataset, ''],
    ...properties.flatMap(([property, value]): Quad[] => (value ? [[dataset, property, value, '']] : [])),
  ]);
}

/** A value that starts the template is a whole IRI already. */
const escapeInIri: Escape = (value, { before, lastFunction }) => {
  if (value === '') {
    throw new RecordError(
      'member_without_iri',
      `The member id has no value after ${quote(before)}. Check that the record has the field.`,
    );
  }
  return before === '' || lastFunction === 'urlEncode' ? value : percentEncoded(value);
};

/** A record's quads, and those of its nodes that may be members. */
async function contentOf(
  batch: StepBatch,
  index: number,
  json: string,
  config: SdsifyConfig,
): Promise<[Quad[], Term[]]> {
  const { context, baseIri, fetchContexts } = config;
  const text = rdfTextOf(batch, index);
  let quads: Quad[];
  let top: Term | undefined;
  if (text === undefined) {
    ({ quads, top } = await convertRecord(decodeValue(json) as ValueObject, {
      context,
      baseIri,
      fetchContexts,
      id: config.id?.text(batch, index, escapeInIri),
    }));
    if (top && !isIri(top)) {
      throw new RecordError(
        'member_without_iri',
        'The record has no IRI. Set Member id, or map a field to "@id" in the context.',
      );
    }
  } else {
    quads = parseRdf(text, baseIri);
    const id = batch.get(index, ['id']);
    top = quads.some(([subject, , , graph]) => (graph || subject) === `<${id}>`) ? `<${id}>` : undefined;
  }
  if (top && config.memberTypes.length === 0) return [quads, [top]];
  const graph = new Graph(quads);
  const isWanted = (node: Term): boolean =>
    config.memberTypes.length === 0 ||
    graph.objects(node, RDF.type).some((type) => config.memberTypes.includes(textOf(type)));
  return [quads, graph.nodes().filter((node) => isIri(node) && isWanted(node))];
}

export function sdsifyStep(config: SdsifyConfig, { state, run }: OwnerContext): OwnedStep {
  const { stream, timestampPath } = config;
  const path = timestampPath === undefined ? undefined : bare(iri(timestampPath));
  const metadata = metadataOf(config);

  /** In time order. */
  async function membersOf(batch: StepBatch, index: number, json: string): Promise<Member[]> {
    const [all, nodes] = await contentOf(batch, index, json, config);
    const members: Member[] = [];
    memberQuads(nodes, all).forEach((quads, node) => {
      checkMember(node, quads);
      members.push({ member: textOf(node), quads, instant: path ? timestampOf(node, quads, path) : 0 });
    });
    return members.length > 1 ? members.sort((a, b) => a.instant - b.instant) : members;
  }

  return {
    async onBatch(batch, count) {
      if ((await state.get(DESCRIBED)) !== `${run} ${metadata}`) {
        batch.emitted.add({ channel: 'metadata', rdf: metadata });
        state.set(DESCRIBED, `${run} ${metadata}`);
      }
      const texts = batch.texts();
      for (let index = 0; index < batch.size; index++) {
        try {
          const members = await membersOf(batch, index, texts[index] as string);
          for (const { member, quads } of members) {
            const rdf = messageText([{ stream, member, buckets: [], quads }]);
            const text = JSON.stringify({ channel: 'data', id: member, rdf });
            batch.emitted.addText(text, { parents: [batch.id(index)], heirOf: [batch, index] });
          }
          count('members', members.length);
          if (members.length > 0) batch.useUp(index);
          else if (config.others === 'route') batch.route(index, 'unmatched');
          else if (config.memberTypes.length === 0)
            batch.fail(index, 'member_without_iri', 'No subject of the record has an IRI, which a member needs.');
          else
            batch.fail(
              index,
              'no_member',
              'No subject of the record has one of the member types. Set others to "route" to let such records pass.',
            );
        } catch (error) {
          if (!(error instanceof RecordError)) throw error;
          batch.fail(index, error.code, error.message);
        }
      }
    },
  };
}
