import type { Sample } from '@millrace/flow/api';
import { parseValue, stringify, type Value } from '@millrace/records';

interface Part {
  value: Value | SyntaxError;
  place: string;
}

function attempt(text: string): Value | SyntaxError {
  try {
    return parseValue(text);
  } catch (error) {
    return error as SyntaxError;
  }
}

/** Splits before each line that starts with a brace, so an object may take one line or be indented over many. */
function objectsIn(text: string): Part[] {
  let line = 1;
  return text.split(/^(?=\{)/m).map((piece) => {
    const place = `Line ${line}`;
    line += piece.split('\n').length - 1;
    return { value: attempt(piece.trim().replace(/,$/, '')), place };
  });
}

/** Reads an object, a list of objects, or objects one after another. Throws an Error that names the part at fault. */
export function readPasted(pasted: string): Sample[] {
  const text = pasted.trim();
  const whole = attempt(text);
  let parts: Part[] = [{ value: whole, place: 'This' }];
  if (Array.isArray(whole)) parts = whole.map((value, index) => ({ value, place: `Item ${index + 1}` }));
  else if (whole instanceof Error && text.startsWith('{')) parts = objectsIn(text);
  return parts.map(({ value, place }) => {
    if (value instanceof Error) throw new Error(`${place} is not JSON. ${value.message}`);
    if (!(value instanceof Map)) throw new Error(`${place} is not a record. Write an object, such as {"id": 1}.`);
    return { record: stringify(value) };
  });
}
