/** Why a function cannot use a value. Whoever called the function adds its name and column. */
export class Refusal extends Error {
  override name = 'Refusal';
}

export const LONGEST_RESULT = 16 * 1024 * 1024;

/** Call it before building a text that can be far longer than its input. */
export function checkLength(length: number): void {
  if (length > LONGEST_RESULT) throw new Refusal(`The result would be longer than ${LONGEST_RESULT} characters.`);
}
