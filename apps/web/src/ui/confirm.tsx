import type { ReactElement, ReactNode } from 'react';
import { create } from 'zustand';
import { Button } from './button.tsx';
import { Dialog } from './dialog.tsx';
import { Field, Switch } from './inputs.tsx';

/** Something more to do along with what is asked. */
export interface QuestionOption {
  label: string;
  help: string;
  /** At first. */
  isOn: boolean;
}

interface Question {
  title: string;
  message: ReactNode;
  /** The confirming button's label: a verb. */
  action: string;
  danger?: boolean;
  option?: QuestionOption | undefined;
}

type Answer = { withOption: boolean } | undefined;

const useQuestion = create<(Question & { withOption: boolean; resolve: (answer: Answer) => void }) | undefined>(
  () => undefined,
);

/** Answers undefined if it is cancelled. */
export function ask(question: Question): Promise<Answer> {
  useQuestion.getState()?.resolve(undefined);
  return new Promise((resolve) =>
    useQuestion.setState({ ...question, withOption: question.option?.isOn === true, resolve }, true),
  );
}

export async function confirm(question: Omit<Question, 'option'>): Promise<boolean> {
  return (await ask(question)) !== undefined;
}

export function ConfirmHost(): ReactElement | null {
  const question = useQuestion();
  if (!question) return null;
  const { option, withOption } = question;
  const answer = (yes: boolean): void => {
    useQuestion.setState(undefined, true);
    question.resolve(yes ? { withOption } : undefined);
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
      <div className="stack">
        <div>{question.message}</div>
        {option && (
          <Field inline label={option.label} help={option.help}>
            {(control) => (
              <Switch
                {...control}
                checked={withOption}
                onCheckedChange={(on) => useQuestion.setState({ withOption: on })}
              />
            )}
          </Field>
        )}
      </div>
    </Dialog>
  );
}
