import type { StartForecast } from '@millrace/flow/api';
import type { ReactElement } from 'react';
import { Banner, ChoiceCard, plural } from '../../ui/index.ts';

interface UnfinishedRunProps {
  forecast: StartForecast;
  /** The name of the processor that keeps the run from going on. */
  edited: string;
  queued: number;
  fresh: boolean;
  onFresh: (fresh: boolean) => void;
}

const STARTING_OVER =
  'The sources are read from the beginning, and what the run added to files and databases is taken back.';

/** Says what Start does about a run that has not finished, and offers the choice where there is one. */
export function UnfinishedRun({ forecast, edited, queued, fresh, onFresh }: UnfinishedRunProps): ReactElement | null {
  const { action, obstacle } = forecast;
  const records = plural(queued, 'queued record');
  if (action === 'begin') return null;
  if (action === 'startOver' || action === 'wait') {
    return (
      <Banner inset tone="warn">
        The last run cannot go on, since <strong>{edited}</strong> was edited. {STARTING_OVER}
        {obstacle && ` ${obstacle} To resume instead, cancel and undo the edit.`}
      </Banner>
    );
  }
  return (
    <fieldset className="choice-cards" aria-label="The last run was interrupted">
      <ChoiceCard
        name="resume"
        title={action === 'resume' ? 'Resume' : 'Begin a new run'}
        checked={!fresh}
        onChoose={() => onFresh(false)}
      >
        {action === 'resume'
          ? `Carries on where the last run stopped${queued > 0 ? `, with its ${records}` : ''}. Edits apply to what is left.`
          : `The last run had other parameters. What it wrote stays${queued > 0 ? `, and its ${records} are held as failures` : ''}.`}
      </ChoiceCard>
      <ChoiceCard name="resume" title="Start over" checked={fresh} onChoose={() => onFresh(true)}>
        Empties the queues. {forecast.isEndless ? 'What was written stays.' : STARTING_OVER}
      </ChoiceCard>
    </fieldset>
  );
}
