import type { EventEmitter } from 'node:events';
import { DataFactory, type ParseCallback, Parser, type ParserOptions, type Token } from 'n3';
import { memo } from '../../language/memo.ts';
import { RecordError } from '../../record-error.ts';
import { iri, isIriText, literal, plainQuads, type Quad, relativeIriIn, type Term, tagged } from './quads.ts';

const INVALID_RDF = 'invalid_rdf';
const LANGUAGE_TAG = /^[a-z]+(-[a-z\d]+)*(--(ltr|rtl))?$/i;

/** Most IRIs come again and again, and one string for each spares memory and comparing. */
export const checkedIri = memo((text: string): Term => {
  if (isIriText(text)) return iri(text);
  const message = `${JSON.stringify(text)} is not an IRI. Percent-encode its spaces and any of < > " { } | ^ \` \\.`;
  throw new RecordError('invalid_iri', message);
});

export function checkedTag(text: string, language: string): Term {
  if (LANGUAGE_TAG.test(language)) return tagged(text, language);
  throw new RecordError(INVALID_RDF, `${JSON.stringify(language)} is not a language tag, such as en or pt-BR.`);
}

/** What is read of a term from any RDF/JS library. */
interface RdfJsTerm {
  termType: string;
  value: string;
  language?: string;
  direction?: string | null;
  datatype?: { value: string };
}

export type RdfJsQuad = Record<'subject' | 'predicate' | 'object' | 'graph', RdfJsTerm>;

function termOf(term: RdfJsTerm): Term {
  switch (term.termType) {
    case 'NamedNode':
      return checkedIri(term.value);
    case 'BlankNode':
      return `_:${term.value}`;
    case 'DefaultGraph':
      return '';
    case 'Literal':
      if (!term.language) return literal(term.value, term.datatype && checkedIri(term.datatype.value));
      return checkedTag(term.value, term.direction ? `${term.language}--${term.direction}` : term.language);
    default:
      throw new RecordError(INVALID_RDF, 'Triple terms and variables are not supported. Give RDF 1.1.');
  }
}

/** Its blank nodes' labels need not be valid: relabel them before they are written. */
export function fromRdfJs({ subject, predicate, object, graph }: RdfJsQuad): Quad {
  return [termOf(subject), termOf(predicate), termOf(object), termOf(graph)];
}

/** With no base the library would turn </a> into "undefined/a". So relative IRIs pass through it under this scheme. */
const AS_WRITTEN = 'millrace-as-written:';
const HAS_SCHEME = /^[a-z][a-z\d+.-]*:/i;

/** A listener for the parser's tokens, which marks relative IRIs up to the one that declares a base. */
function relativeIriMarker(): (token: Token) => void {
  let isBaseNext = false;
  let hasBase = false;
  return (token) => {
    if (hasBase) return;
    const { type, value = '' } = token;
    if ((type === 'IRI' || type === 'typeIRI') && !HAS_SCHEME.test(value)) token.value = AS_WRITTEN + value;
    hasBase = isBaseNext;
    isBaseNext = type === '@base' || type === 'BASE';
  };
}

/**
 * Reads Turtle, TriG, N-Triples and N-Quads alike. With no base, relative IRIs stay as they are written. It returns the
 * statements of a text, and gives those of a stream to `onQuad`.
 */
export function parseTurtle(input: string | EventEmitter, baseIRI?: string, onQuad?: ParseCallback): RdfJsQuad[] {
  let unnamed = 0;
  const factory = {
    ...DataFactory,
    // No written label starts with a dash.
    blankNode: (label = `-${unnamed++}`) => DataFactory.blankNode(label),
    namedNode: (text: string) =>
      DataFactory.namedNode(text.startsWith(AS_WRITTEN) ? text.slice(AS_WRITTEN.length) : text),
  } as unknown as ParserOptions['factory'];
  const listeners = { onQuad, onToken: baseIRI ? undefined : relativeIriMarker() };
  // The library's published types lack `onToken`, which its manual describes.
  const parser = new Parser({ baseIRI, blankNodePrefix: '', factory });
  return parser.parse(input as string, (onQuad || !baseIRI ? listeners : null) as null);
}

export function syntaxError(error: Error): RecordError {
  if (error instanceof RecordError) return error;
  const message = error.message.replaceAll(AS_WRITTEN, '');
  const short = message.length > 200 ? `${message.slice(0, 150)}…${message.slice(-25)}` : message;
  return new RecordError(INVALID_RDF, `The RDF cannot be parsed: ${short}`);
}

/** Throws a RecordError. Relabel the blank nodes before they are written. */
export function parseRdf(text: string, baseIri?: string): Quad[] {
  const plain = plainQuads(text);
  if (plain && !(baseIri && relativeIriIn(plain))) return plain;
  try {
    return parseTurtle(text, baseIri).map(fromRdfJs);
  } catch (error) {
    throw syntaxError(error as Error);
  }
}
