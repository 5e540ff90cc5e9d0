import type { Batch } from '../../batch/public.ts';
import { RecordError } from '../../record-error.ts';
import { listOf } from '../../suggest.ts';
import { quote } from '../../typed.ts';
import type { ValueObject } from '../../value.ts';
import type { JsonLdOptions } from './json-ld.ts';
import { parseRdf } from './parse.ts';
import type { Quad, Term } from './quads.ts';

/** Asking the loader for it again takes longer than converting a record. */
let converter: typeof import('./json-ld.ts') | undefined;

/** The text in a record's field `rdf`, if it has that field. */
export function rdfTextOf(batch: Batch, index: number): string | undefined {
  const text = batch.get(index, ['rdf']);
  if (text === undefined || typeof text === 'string') return text;
  throw new RecordError('no_rdf', `The field "rdf" is ${quote(text)}. It has to be RDF as text.`);
}

/** A record with no field `rdf`, read as JSON-LD. `top` is the node that the record itself is. */
export async function convertRecord(
  record: ValueObject,
  options: JsonLdOptions,
): Promise<{ quads: Quad[]; top: Term | undefined }> {
  if (!options.context && !record.has('@context') && !record.has('@id')) {
    const advice = 'Give a JSON-LD context in the settings, such as {"@vocab": "https://example.org/terms#"}.';
    throw new RecordError('no_rdf', `The record has no RDF text in the field "rdf". ${advice}`);
  }
  converter ??= await import('./json-ld.ts');
  const { quads, tops, unmapped } = await converter.recordQuads(record, options);
  if (unmapped.length > 0) {
    const fields = listOf(unmapped.slice(0, 12).map(quote), 'and');
    const advice = 'Add one, or map a field to null to leave it out. "@vocab" covers names that have no spaces.';
    throw new RecordError('field_not_in_context', `The JSON-LD context has no term for ${fields}. ${advice}`);
  }
  if (quads.length === 0) throw new RecordError('no_rdf', 'The record gives no RDF statement: it has no values.');
  return { quads, top: tops.length === 1 ? tops[0] : undefined };
}

export async function quadsOfRecord(batch: Batch, index: number, options: JsonLdOptions): Promise<Quad[]> {
  const text = rdfTextOf(batch, index);
  return text === undefined
    ? (await convertRecord(batch.record(index), options)).quads
    : parseRdf(text, options.baseIri);
}
