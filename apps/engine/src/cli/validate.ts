import { isError, type Problem } from '@millrace/flow';
import { UserError } from '../user-error.ts';
import { checkFlowFile, problemLines } from './flow-file.ts';
import { type CommonOptions, say } from './open-engine.ts';
import { EXIT_INVALID } from './output.ts';

/** A parameter's value comes with the run, so lacking one is no flaw of the file. */
function asSeenBeforeARun(problem: Problem): Problem {
  return problem.code === 'parameter_without_value' ? { ...problem, severity: 'warning' } : problem;
}

export async function validate(
  files: string[],
  options: CommonOptions & { param: Record<string, string> },
): Promise<number> {
  let status = 0;
  for (const file of files) {
    try {
      const checked = await checkFlowFile(
        file,
        { given: options.param, environment: {}, workingDirectory: process.cwd() },
        options,
      );
      const problems = checked.problems.map(asSeenBeforeARun);
      for (const line of problemLines({ file, problems })) say(line);
      if (problems.some(isError)) status = EXIT_INVALID;
      else say(`${file} is valid.`);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      say(`${error.message} [${error.code}]`);
      status = EXIT_INVALID;
    }
  }
  return status;
}
