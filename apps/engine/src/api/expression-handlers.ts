import { own, parametersIn } from '@millrace/flow';
import type { Evaluation, EvaluationRequest } from '@millrace/flow/api';
import { getIn, PathError, plainText, RecordError, stringify, toValue, type Value } from '@millrace/records';
import {
  compileCondition,
  compileExpression,
  compileFieldPath,
  type Field,
  functionReference,
  languageOf,
  Template,
} from '@millrace/records/languages';
import type { Batch } from '@millrace/records/layout';
import type { ServedFlows } from '../flows/served-flows.ts';
import { batchOf } from '../preview/preview.ts';
import type { Handlers } from './router.ts';

/** The result is shown on a line or two. */
const LONGEST_SHOWN = 2000;

/** The first field that a target selects. A target that is no path yet is reported by validation. */
function firstField(target: string | undefined, batch: Batch, index: number): Field | undefined {
  try {
    return target ? compileFieldPath(target).select(batch, index)[0] : undefined;
  } catch (error) {
    if (error instanceof PathError) return undefined;
    throw error;
  }
}

function readerOf({ text, yields, target }: EvaluationRequest, batch: Batch): (index: number) => Value | undefined {
  if (yields === 'condition') {
    const condition = compileCondition(text);
    return (index) => condition.test(batch, index);
  }
  const compiled = yields === 'text' ? new Template(text) : compileExpression(text);
  if (yields === 'value') return (index) => compiled.value(batch, index, firstField(target, batch, index));
  return (index) => {
    const value = compiled instanceof Template ? compiled.text(batch, index) : compiled.value(batch, index);
    return value == null ? undefined : plainText(value);
  };
}

function resultOf(read: () => Value | undefined): Evaluation['results'][number] {
  try {
    const value = read();
    if (value === undefined) return {};
    const json = stringify(value);
    return { json: json.length > LONGEST_SHOWN ? stringify(`${plainText(value).slice(0, LONGEST_SHOWN)}…`) : json };
  } catch (error) {
    if (error instanceof RecordError) return { failure: error.message };
    throw error;
  }
}

function evaluate(request: EvaluationRequest): Evaluation {
  const batch = batchOf(request.samples);
  const language = languageOf(request.text);
  try {
    const read = readerOf(request, batch);
    return { language, results: batch.rows.map((_, index) => resultOf(() => read(index))) };
  } catch (error) {
    if (!(error instanceof PathError)) throw error;
    return { language, error: { message: error.reason, column: error.column }, results: [] };
  }
}

export function expressionHandlers(flows: ServedFlows) {
  return {
    async evaluate({ body }) {
      if (!body.setting) return evaluate(body);
      const { flowId, flow, drafts, processor, path } = body.setting;
      const { bound, secrets } = await flows.prepare(await flows.saved(flowId), flow, await flows.byFile(drafts));
      const filled = getIn(toValue(own(bound.processors, processor)?.config ?? {}), path.map(String));
      const text = filled === undefined ? '' : plainText(filled);
      if (secrets.some((secret) => text.includes(secret))) return { language: 'text', usesSecret: true, results: [] };
      // Validation tells of a parameter that has no value.
      const isUnfilled = parametersIn(text).some((name) => parametersIn(body.text).includes(name));
      if (filled === undefined || isUnfilled) return { language: 'text', results: [] };
      return typeof filled === 'string'
        ? evaluate({ ...body, text })
        : { language: 'text', results: [resultOf(() => filled)] };
    },
    listFunctions: functionReference,
  } satisfies Partial<Handlers>;
}
