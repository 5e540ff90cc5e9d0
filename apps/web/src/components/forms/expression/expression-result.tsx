import type { Evaluation } from '@millrace/flow/api';
import { decodeValue, typeOf } from '@millrace/records';
import type { ReactElement } from 'react';
import { create } from 'zustand';
import { FieldMessage, Pager } from '../../../ui/index.ts';
import { typeTag, ValueText } from '../../records/value-text.tsx';

/** All fields show the same sample, so that their results can be read together. */
const useSampleIndex = create<number>(() => 0);

function Outcome({ json, failure }: Evaluation['results'][number]): ReactElement {
  if (failure !== undefined) return <FieldMessage tone="warn">Fails: {failure}</FieldMessage>;
  if (json === undefined) return <span className="muted">Selects nothing</span>;
  const value = decodeValue(json);
  return (
    <>
      <ValueText value={value} />
      {value !== null && !typeTag(value) && <span className="muted"> {typeOf(value)}</span>}
    </>
  );
}

export function ExpressionResult({ results }: Pick<Evaluation, 'results'>): ReactElement {
  const index = Math.min(useSampleIndex(), results.length - 1);
  const step = (by: number): void => useSampleIndex.setState((index + by + results.length) % results.length, true);
  return (
    <div className="expression-result">
      <div className="grow" data-testid="expression-result">
        <Outcome {...results[index]} />
      </div>
      {results.length > 1 && (
        <span className="expression-samples">
          <Pager small labels={['Previous sample', 'Next sample']} onPrevious={() => step(-1)} onNext={() => step(1)}>
            {index + 1}/{results.length}
          </Pager>
        </span>
      )}
    </div>
  );
}
