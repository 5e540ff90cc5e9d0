import { iri, isBlank, isIri, type Quad, RDF, relabelled, type Term, textOf, toNQuads } from '@millrace/records/rdf';
import { Fault } from '@millrace/sdk';
import { type Described, describedIn, valuesAt } from '../sds/described.ts';
import { LDES, TREE } from '../sds/terms.ts';
import { instantOf } from '../sds/time.ts';
import type { Page } from './page.ts';

/** Before any date, and still a number in JSON. */
export const EARLIEST = -Number.MAX_SAFE_INTEGER;
const LOWER_BOUNDS = new Set([TREE.GreaterThanOrEqualToRelation, TREE.GreaterThanRelation, TREE.EqualToRelation]);

export interface Member {
  id: string;
  /** Its time, or in a stream with no times its sequence number. */
  rank: number;
  sequence: Term | undefined;
  /** The record. */
  json: string;
}

/** A sequence value that is a number or a time, as near as a double comes to it. */
function magnitudeOf(value: Term): number | undefined {
  return /^[+-]?\d+(\.\d+)?(e[+-]?\d+)?$/i.test(textOf(value)) ? Number(textOf(value)) : instantOf(value);
}

const order = <T>(a: T, b: T): number => Number(a > b) - Number(a < b);

/** Whole numbers are compared with every digit, and what is neither a number nor a time as text. */
export function bySequence({ sequence: a }: Member, { sequence: b }: Member): number {
  if (a === undefined || b === undefined) return order(a !== undefined, b !== undefined);
  if ([a, b].every((value) => /^[+-]?\d+$/.test(textOf(value)))) return order(BigInt(textOf(a)), BigInt(textOf(b)));
  const [x, y] = [magnitudeOf(a), magnitudeOf(b)];
  return x === undefined || y === undefined ? order(textOf(a), textOf(b)) : order(x, y);
}

const pathKey = ({ term, quads }: Described): string => (isBlank(term) ? toNQuads(relabelled(quads)) : term);
const withoutFragment = (url: string): string => url.replace(/#.*/s, '');

/** The stream that an entry page describes, and the address of its root. */
export function viewOf({ graph, url }: Page): { stream: Term; root: string } {
  const views = graph.quads.filter(([, predicate, object]) => predicate === TREE.view && isIri(object));
  const here = (term: Term): boolean => withoutFragment(textOf(term)) === url;
  const view = views.find(([, , root]) => here(root)) ?? views.find(([stream]) => here(stream)) ?? views[0];
  if (view) return { stream: view[0], root: withoutFragment(textOf(view[2])) };
  throw new Fault(
    'ldes_invalid',
    `${url} is not an LDES: it has no tree:view. Give the address of the stream or of its root page.`,
  );
}

/** What a stream says of itself, by which its pages are read. */
export class Stream {
  readonly timestampPath: Described | undefined;
  readonly sequencePath: Described | undefined;
  readonly pollMs: number | undefined;
  private readonly versionOfPath: Described | undefined;
  private readonly hasShape: boolean;

  constructor(
    private readonly node: Term,
    pages: Page[],
  ) {
    const own = (property: Term): Described | undefined =>
      pages.flatMap(({ graph }) => describedIn(graph, graph.object(node, property)) ?? [])[0];
    const seconds = own(LDES.pollingInterval);
    this.timestampPath = own(LDES.timestampPath);
    this.sequencePath = own(LDES.sequencePath);
    this.versionOfPath = own(LDES.versionOfPath);
    this.hasShape = own(TREE.shape) !== undefined;
    this.pollMs = (seconds && 1000 * Math.min(Number(textOf(seconds.term)), 86_400)) || undefined;
  }

  /** A page may call the stream by another name than the root does. A member's own statements do not count. */
  membersIn({ graph }: Page): Term[] {
    const own = graph.objects(this.node, TREE.member);
    if (own.length > 0 || graph.about(this.node).length > 0) return [...new Set(own)];
    return [
      ...new Set(
        graph.quads.flatMap(([, predicate, object, name]) => (predicate === TREE.member && !name ? object : [])),
      ),
    ];
  }

  /** With a shape, a member takes in the neighbours that its page describes. */
  quadsOf(member: Term, { graph, url }: Page, members: ReadonlySet<Term>): Quad[] {
    return graph.closure(
      member,
      (next) => this.hasShape && !members.has(next) && next !== this.node && next !== iri(url),
    );
  }

  member(node: Term, quads: Quad[]): Member {
    const at = (path: Described | undefined): Term[] => (path ? valuesAt(path, quads, node) : []);
    const [instant] = at(this.timestampPath).flatMap((value) => instantOf(value) ?? []);
    const [versionOf] = at(this.versionOfPath).filter(isIri).map(textOf);
    const timestamp = instant === undefined ? undefined : { $date: new Date(instant).toISOString() };
    const id = textOf(node);
    const [sequence] = at(this.sequencePath);
    const rank = this.timestampPath ? (instant ?? EARLIEST) : this.rankOf(sequence);
    return { id, rank, sequence, json: JSON.stringify({ id, timestamp, versionOf, rdf: toNQuads(relabelled(quads)) }) };
  }

  isClosed(page: Page, asked: string): boolean {
    const flags = [page.url, asked].flatMap((url) => page.graph.objects(iri(url), LDES.immutable));
    return page.isImmutable || flags.some((flag) => textOf(flag) === 'true');
  }

  /** The pages that a page links to, each with the lowest rank that its members can have. */
  linksIn({ graph, url }: Page, asked: string): Map<string, number> {
    const all = graph.quads.filter(([, predicate, , name]) => predicate === TREE.relation && !name);
    const own = all.filter(([subject]) => [url, asked].includes(withoutFragment(textOf(subject))));
    // A server behind a proxy may spell its page's address in another way than it was asked for.
    const relations = own.length === 0 ? all : own;
    const links = new Map<string, number>();
    for (const [, , relation] of relations) {
      const path = describedIn(graph, graph.object(relation, TREE.path));
      const value = graph.object(relation, TREE.value);
      const isLowerBound = graph.objects(relation, RDF.type).some((type) => LOWER_BOUNDS.has(type));
      const rankedBy = this.timestampPath ?? this.sequencePath;
      const isOnRank = path && rankedBy && pathKey(path) === pathKey(rankedBy);
      const bound = isLowerBound && isOnRank ? this.rankOf(value) : EARLIEST;
      for (const node of graph.objects(relation, TREE.node).filter(isIri)) {
        const target = withoutFragment(textOf(node));
        links.set(target, Math.max(bound, links.get(target) ?? EARLIEST));
      }
    }
    return links;
  }

  private rankOf(value: Term | undefined): number {
    const rank = value && (this.timestampPath ? instantOf(value) : magnitudeOf(value));
    return typeof rank === 'number' ? Math.min(Math.max(rank, EARLIEST), Number.MAX_VALUE) : EARLIEST;
  }
}
