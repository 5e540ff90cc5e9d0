import { type FieldPath, formatPath, setIn } from '@millrace/records';
import { checkDepth, Lines, type StepBatch } from '@millrace/records/batch';
import { ABSENT_FIELD, INPUT_ATTRIBUTE, type OwnedStep, type StatefulContext } from '@millrace/sdk';
import type { JoinConfig } from './join.ts';
import { matchesOf, type Right } from './matches.ts';
import { madeFrom, type Output, type Place } from './output.ts';
import { type Input, wholeInputStep } from './whole-input.ts';

/** Where it stands in a left batch. A plain loop does the work, which V8 compiles better than a generator. */
class Pairing {
  private index = 0;
  private nth = 0;

  constructor(
    private readonly left: StepBatch,
    private readonly lines: Lines,
    private readonly lists: (Right[] | undefined)[],
    private readonly isList: boolean,
  ) {}

  /** False if the output was full before the batch's end. */
  writeTo(output: Output): boolean {
    const { left, lines, lists } = this;
    while (this.index < left.size) {
      if (output.isFull) return false;
      const { index } = this;
      const parent: Place = [left, index];
      const rights = lists[index];
      if (!rights) output.copy(lines, index, 'leftOnly', parent);
      else if (this.isList) {
        const places = rights.map(({ place }) => place);
        output.copy(lines, index, 'matched', parent, `[${rights.map(({ text }) => text)}]`, places);
      } else {
        const { text, place } = rights[this.nth++] as Right;
        output.copy(lines, index, 'matched', parent, text, [place]);
        if (this.nth < rights.length) continue;
      }
      this.nth = 0;
      this.index++;
    }
    return true;
  }
}

async function* join(input: Input, { on, resultPath, several }: JoinConfig, output: Output): AsyncGenerator<void> {
  const matches = await matchesOf(input, on);
  let number = 0;
  for await (const { records, outline } of input.batches('left')) {
    const lists = await matches.of(records, number++);
    const lines = Lines.withGaps(records, resultPath, (index) => lists[index] !== undefined);
    const pairing = new Pairing(outline, lines, lists, several === 'list');
    while (!pairing.writeTo(output)) yield;
  }
  for await (const rights of matches.unmatched()) {
    for (const { text, place } of rights) output.add(madeFrom(text, 'rightOnly', place));
    if (output.isFull) yield;
  }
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
  return wholeInputStep(context, (input) => ({
    compute: (output) => join(input, config, output),
    take(batch) {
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
  }));
}
