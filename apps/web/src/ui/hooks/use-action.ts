import { useRef, useState } from 'react';

export interface Action<Given extends unknown[]> {
  /** Does nothing while an earlier call is under way. */
  run(...given: Given): void;
  isBusy: boolean;
  /** Of the latest call. */
  error: Error | undefined;
}

/** Work that must not run twice at once. Unlike state, the guard holds before the next render. */
export function useAction<Given extends unknown[]>(
  work: (...given: Given) => unknown,
  onError?: (error: Error) => void,
): Action<Given> {
  const isRunning = useRef(false);
  const [state, setState] = useState<{ isBusy: boolean; error?: Error }>({ isBusy: false });
  const end = (error?: Error): void => {
    isRunning.current = false;
    setState({ isBusy: false, error });
    if (error) onError?.(error);
  };
  const run = (...given: Given): void => {
    if (isRunning.current) return;
    const result = work(...given);
    if (!(result instanceof Promise)) return;
    isRunning.current = true;
    setState({ isBusy: true });
    result.then(() => end(), end);
  };
  return { run, isBusy: state.isBusy, error: state.error };
}
