import { convert, decodeValue, formatPath, isObject, quote, RecordError, type Value } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import type { RecordPath } from '@millrace/records/languages';
import { type Count, failingAs, type Step } from '@millrace/sdk';
import type { Lookup, Match } from '@millrace/sdk/kit/lookup/lookup-service';
import { Draft } from '@millrace/sdk/kit/values/draft';
import type { TypedField } from '@millrace/sdk/kit/values/field-types';
import { columnOf } from '@millrace/sdk/kit/values/path-access';
import type { LookupConfig } from './lookup-record.ts';
import { type Question, questionsOf } from './questions.ts';

type Key = [storedField: string, path: RecordPath];

export function isTypeOf({ name, path }: TypedField, [storedField, { source, simple }]: Key): boolean {
  return name === storedField || name === source || (simple !== undefined && formatPath(path) === formatPath(simple));
}

/** The record keeps its own key, and takes no `_id`, under which a store would fold it into its fellows. */
function merge(draft: Draft, place: readonly string[], { keyPlaces }: Question, result: Value): void {
  if (!isObject(result)) {
    const message = `Cannot merge ${quote(result)}, which is no object. Have the service give whole records.`;
    throw new RecordError('not_an_object', message);
  }
  const kept = new Set(['_id', ...keyPlaces.map(formatPath)]);
  if (place.length > 0 && !isObject(draft.get(place))) draft.set(place, new Map());
  for (const [name, value] of result) {
    if (!kept.has(formatPath([...place, name]))) draft.set([...place, name], value);
  }
}

export class LookupStep implements Step {
  private readonly paths: RecordPath[];
  /** For each key. A key is converted for the lookup only: the record keeps its own. */
  private readonly types: (TypedField['type'] | 'infer' | undefined)[];

  constructor(
    private readonly config: LookupConfig,
    private readonly lookUp: Lookup,
  ) {
    const { keys, types } = config;
    this.paths = Object.values(keys);
    this.types = Object.entries(keys).map((key) =>
      types === 'infer' ? types : types?.find((field) => isTypeOf(field, key))?.type,
    );
  }

  async onBatch(batch: StepBatch, count: Count): Promise<void> {
    const { rootPath, resultPath, result, routing } = this.config;
    const isPlain = !rootPath && result === 'insert' && (!resultPath || resultPath.simpleIn(batch));
    const outcomes = await (isPlain ? this.lookUpColumns(batch) : this.lookUpParts(batch));
    let [matched, unmatched, several] = [0, 0, 0];
    for (let index = 0; index < batch.size; index++) {
      if (batch.hasFailed(index)) continue;
      const outcome = outcomes[index];
      if (routing === 'matched') batch.route(index, outcome ? 'matched' : 'unmatched');
      if (outcome) matched++;
      else unmatched++;
      if (outcome?.several) several++;
    }
    count('matched', matched);
    count('unmatched', unmatched);
    count('severalMatches', several);
  }

  /** The usual case, with one lookup and one place for each record, which needs no record decoded. */
  private async lookUpColumns(batch: StepBatch): Promise<(Match | null)[]> {
    const columns = this.paths.map((path, at) => {
      const values = columnOf(batch, path);
      if (this.types[at] === undefined) return values;
      const keys = new Array<Value | undefined>(batch.size).fill(undefined);
      batch.each((index) => {
        keys[index] = this.converted(values[index], at);
      });
      return keys;
    });
    const matches = await this.lookUp(columns);
    const place = this.config.resultPath?.simple;
    const texts = matches.map((match) => match?.json);
    if (place?.length === 1) batch.setTexts(place[0], texts);
    else if (place) {
      batch.each((index) => {
        const json = texts[index];
        if (json !== undefined) batch.setJson(index, place, json);
      });
    }
    return matches;
  }

  /** A record is matched if all of its lookups are. */
  private async lookUpParts(batch: StepBatch): Promise<(Pick<Match, 'several'> | null)[]> {
    const { rootPath, resultPath, result } = this.config;
    const asking = { keys: this.paths, rootPath, resultPath, inPlace: result === 'replace' };
    const asked: (Question[] | undefined)[] = [];
    batch.each((index) => {
      asked[index] = questionsOf(batch, index, asking)?.map((question) => ({
        ...question,
        key: question.key.map((value, at) => this.converted(value, at)),
      }));
    });
    const all = asked.flatMap((questions) => questions ?? []);
    const matches = await this.lookUp(this.paths.map((_, at) => all.map(({ key }) => key[at])));
    const answers = new Map(all.map((question, at) => [question, matches[at]]));
    const outcomes: (Pick<Match, 'several'> | null)[] = [];
    batch.each((index) => {
      const draft = new Draft(batch, index);
      const own = asked[index]?.map((question) => this.answer(draft, question, answers.get(question)));
      draft.save();
      outcomes[index] = own?.every(Boolean) ? { several: own.some((match) => match?.several) } : null;
    });
    return outcomes;
  }

  private answer(draft: Draft, question: Question, match?: Match | null): Match | null | undefined {
    const { result, resultPath } = this.config;
    if (!match || (result === 'insert' && !resultPath)) return match;
    for (const place of question.places) {
      if (result === 'merge') merge(draft, place, question, decodeValue(match.json));
      else draft.set(place, decodeValue(match.json));
    }
    return match;
  }

  private converted(value: Value | undefined, at: number): Value | undefined {
    const [type, { source, simple }] = [this.types[at], this.paths[at] as RecordPath];
    try {
      return value === undefined || type === undefined ? value : convert(value, type, this.config);
    } catch (error) {
      throw failingAs(simple ? formatPath(simple) : source, error);
    }
  }
}
