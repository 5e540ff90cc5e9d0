import type { ReactElement, ReactNode } from 'react';
import { create } from 'zustand';
import { Button } from './button.tsx';
import { Dialog } from './dialog.tsx';

interface Question {
  title: string;
  message: ReactNode;
  /** The confirming button's label: a verb. */
  action: string;
  danger?: boolean;
}

const useQuestion = create<(Question & { resolve: (yes: boolean) => void }) | undefined>(() => undefined);

export function confirm(question: Question): Promise<boolean> {
  useQuestion.getState()?.resolve(false);
  return new Promise((resolve) => useQuestion.setState({ ...question, resolve }, true));
}

export function ConfirmHost(): ReactElement | null {
  const question = useQuestion();
  if (!question) return null;
  const answer = (yes: boolean): void => {
    useQuestion.setState(undefined, true);
    question.resolve(yes);
  };
  return (
    <Dialog
      title={question.title}
      onClose={() => answer(false)}
      footer={
        <>
          {/* A stray Enter must not destroy anything. */}
          <Button data-autofocus={question.danger || undefined} onClick={() => answer(false)}>
            Cancel
          </Button>
          <Button
            data-autofocus={!question.danger || undefined}
            variant={question.danger ? 'danger' : 'primary'}
            onClick={() => answer(true)}
          >
            {question.action}
          </Button>
        </>
      }
    >
      {question.message}
    </Dialog>
  );
}
