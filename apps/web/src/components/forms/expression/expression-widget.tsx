import { isWithin } from '@millrace/flow';
import { LoadingEditor } from '../loading-editor.tsx';
import './expression.css';
import { own, soleParameter } from '@millrace/flow';
import type { EvaluationRequest } from '@millrace/flow/api';
import { type Json, plainText, stringify, toValue } from '@millrace/records';
import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { lazy, type ReactElement, Suspense, useContext, useState } from 'react';
import { flushSync } from 'react-dom';
import { isViewer } from '../../../api/caller.ts';
import { api } from '../../../api/client.ts';
import { useApi } from '../../../api/queries.ts';
import { fullRequest } from '../../../stores/preview/run-preview.ts';
import { runningFlow } from '../../../stores/sub-flows/nesting.ts';
import { selectedProcessor, useWorkspace } from '../../../stores/workspace.ts';
import { FieldMessage, useDebounced } from '../../../ui/index.ts';
import { FormContext, type WidgetProps } from '../form-context.ts';
import { placeholderOf } from '../schema.ts';
import { SecretBox } from '../secret-box.tsx';
import { ExpressionResult } from './expression-result.tsx';
import { fromTyped, toTyped } from './literal.ts';

const ExpressionEditor = lazy(() => import('./expression-editor.tsx'));

const PAUSE_MS = 200;

/** A setting of the selected processor, as the flow that runs has it. */
function settingAt(path: WidgetProps['path']): EvaluationRequest['setting'] {
  const state = useWorkspace.getState();
  const { flow, drafts, processor } = fullRequest(state.flowId, {
    flow: state.draft,
    processor: selectedProcessor(state) ?? '',
  });
  return { flowId: runningFlow(state.flowId), flow, drafts, processor, path: [...path] };
}

/** A setting in either language, with the engine's result for a sample below it. */
export function ExpressionWidget({ schema, value, onChange, control, path }: WidgetProps): ReactElement {
  const { fields, problems } = useContext(FormContext);
  const { yields = 'value' } = schema;
  const takesJson = yields === 'value' && schema.type === undefined;
  const [typed, setTyped] = useState<string>();
  const stored = (text: string): Json | undefined => (text === '' ? undefined : takesJson ? fromTyped(text) : text);
  const text = typed ?? (value === undefined ? '' : takesJson ? toTyped(value) : plainText(toValue(value)));
  const target = takesJson ? String(path.at(-1)) : undefined;

  const functions = useApi('listFunctions', {}, { staleTime: Infinity }).data;
  const parameters = useWorkspace(({ draft }) => draft.parameters);
  const settled = useDebounced(text, PAUSE_MS);
  const source = stored(settled);
  const samples = fields?.given ?? [];
  const hasParameters = typeof source === 'string' && source.includes('#{');
  const isEvaluated = !isViewer() && typeof source === 'string' && (!hasParameters || samples.length > 0);
  const request = { text: isEvaluated ? source : '', yields, target, samples };
  const { data, isPlaceholderData } = useQuery({
    queryKey: ['evaluate', stringify([request, hasParameters && parameters])],
    // Only the engine knows a parameter's value, which may come from its environment or from a flow around this one.
    queryFn: ({ signal }) =>
      api('evaluate', { body: { ...request, setting: hasParameters ? settingAt(path) : undefined }, signal }),
    enabled: isEvaluated,
    placeholderData: keepPreviousData,
    gcTime: hasParameters ? 0 : 10_000,
  });
  const evaluation = isEvaluated ? data : undefined;
  const error = settled === text && !isPlaceholderData ? evaluation?.error : undefined;
  const isReported = typed === undefined && problems.some((problem) => isWithin(problem.path, path));

  const parameter = soleParameter(value);
  if (parameter && own(parameters, parameter)?.secret) {
    const clear = (): void => {
      setTyped(undefined);
      onChange(undefined);
    };
    return <SecretBox name={parameter} control={control} onClear={clear} />;
  }
  return (
    <div className="expression-field">
      <Suspense fallback={<LoadingEditor />}>
        <ExpressionEditor
          text={text}
          control={{ ...control, ...(error && { 'aria-invalid': true }) }}
          placeholder={placeholderOf(schema)}
          vocabulary={{ allowsPath: yields !== 'text', hasTarget: takesJson, parameters, samples: fields, functions }}
          errorColumn={hasParameters ? undefined : error?.column}
          onChange={(changed) => {
            // At once, or a quick next keystroke would be overwritten with this text.
            flushSync(() => setTyped(changed));
            onChange(stored(changed), true);
          }}
          onBlur={() => {
            if (typed !== undefined) onChange(stored(typed));
            setTyped(undefined);
          }}
        />
      </Suspense>
      {evaluation?.error && !isReported && <FieldMessage tone="danger">{evaluation.error.message}</FieldMessage>}
      {evaluation &&
        evaluation.results.length > 0 &&
        (evaluation.language !== 'text' || takesJson || hasParameters) && (
          <ExpressionResult
            results={evaluation.language === 'text' ? evaluation.results.slice(0, 1) : evaluation.results}
          />
        )}
      {evaluation?.usesSecret && <span className="caption">Its result is not shown, since it uses a secret.</span>}
      {source !== undefined && typeof source !== 'string' && <ExpressionResult results={[{ json: toTyped(source) }]} />}
    </div>
  );
}
