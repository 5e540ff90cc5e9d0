import { randomBytes } from 'node:crypto';
import { type FieldPath, formatPath, setIn } from '@millrace/records';
import { checkDepth, type StepBatch } from '@millrace/records/batch';
import { ABSENT_FIELD, INPUT_ATTRIBUTE, type OwnedStep, type StatefulContext } from '@millrace/sdk';
import type { JoinConfig } from './join.ts';
import { matchesOf } from './matches.ts';
import { type Input, madeFrom, type Place, type Result, wholeInputStep } from './whole-input.ts';

const RESULTS_AT_ONCE = 4000;
/** Marks where the right record goes in a left record's text. */
const GAP = `"${randomBytes(12).toString('base64url')}"`;

async function* joined(input: Input, { on, resultPath, several }: JoinConfig): AsyncIterable<Result[]> {
  const matches = await matchesOf(input, on);
  let number = 0;
  for await (const { records, outline } of input.batches('left')) {
    const lists = await matches.of(records, number++);
    records.each((index) => lists[index] && records.setJson(index, resultPath, GAP));
    let results: Result[] = [];
    for (const [index, text] of records.texts().entries()) {
      const [left, rights, at] = [[outline, index] as Place, lists[index], text.lastIndexOf(GAP)];
      if (!rights) results.push(madeFrom(text, 'leftOnly', left));
      else if (at < 0)
        throw new Error(`${formatPath(resultPath)} has no place in a record that came before it was edited.`);
      else if (several === 'list') {
        const list = `[${rights.map((right) => right.text).join()}]`;
        const result = madeFrom(text.slice(0, at) + list + text.slice(at + GAP.length), 'matched', left);
        results.push({
          ...result,
          parents: [left, ...rights.map(({ place }) => place)].map(([batch, index]) => batch.id(index)),
        });
      }
      for (const right of several === 'each' ? (rights ?? []) : []) {
        results.push(
          madeFrom(text.slice(0, at) + right.text + text.slice(at + GAP.length), 'matched', left, right.place),
        );
        if (results.length < RESULTS_AT_ONCE) continue;
        yield results;
        results = [];
      }
    }
    yield results;
  }
  for await (const rights of matches.unmatched())
    yield rights.map(({ text, place }) => madeFrom(text, 'rightOnly', place));
}

/** Fails the records that could not be put together. */
function failUnfit(batch: StepBatch, isRight: boolean, { resultPath, several }: JoinConfig): void {
  if (isRight) {
    const texts = batch.texts();
    batch.each((index) => checkDepth(texts[index] as string, resultPath.length + Number(several === 'list')));
  } else if (resultPath.length > 1) {
    const tops = batch.column([resultPath[0]]);
    batch.each((index) => setIn(tops[index], resultPath, null, 1));
  }
}

export function startJoining(config: JoinConfig, context: StatefulContext): OwnedStep {
  const seen = new Set<FieldPath>();
  return wholeInputStep(
    context,
    (input) => joined(input, config),
    (batch) => {
      const side = batch.attribute(0, INPUT_ATTRIBUTE) === 'right' ? 'right' : 'left';
      failUnfit(batch, side === 'right', config);
      for (const path of config.on[side].filter((it) => !seen.has(it))) {
        seen.add(path);
        if (batch.column(path).some((value) => value !== undefined)) continue;
        context.warn(
          ABSENT_FIELD,
          `The first ${side} records have no field ${formatPath(path)}, so they match nothing.`,
        );
      }
    },
  );
}
