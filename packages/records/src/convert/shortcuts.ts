import type { ConvertOptions, FieldType } from '../convert.ts';

/** Takes the JSON of a value and gives that of the converted one, or undefined if `convert` has to decide. */
export type Shortcut = (json: string) => string | undefined;

const WHOLE = /^"(0|-?[1-9]\d{0,14})"$/;
const POINTED = /^"-?(0|[1-9]\d{0,14})(\.\d{1,15})?"$/;
/** Without 1.234, which may be a thousand and more. */
const SURELY_POINTED = /^"-?(0(\.\d{1,15})?|[1-9]\d{0,14}(\.(\d\d?|\d{4,15}))?)"$/;
/** Any day but the leap day. */
const DAY = '\\d{4}-((0[1-9]|1[0-2])-(0[1-9]|1\\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)';
const CLOCK = 'T([01]\\d|2[0-3]):[0-5]\\d:[0-5]\\d(\\.\\d{3})?';
const IN_UTC = new RegExp(`^"${DAY}${CLOCK}Z"$`);
const IN_NO_OTHER_ZONE = new RegExp(`^"${DAY}(${CLOCK}Z?)?"$`);
const MIDNIGHT = '"0000-00-00T00:00:00.000Z"}';

const truthOf: Shortcut = (json) => (json === '"true"' ? 'true' : json === '"false"' ? 'false' : undefined);

/** Most cells are spelled as a program writes them, and need no value to be made of them. */
export function shortcutFor(type: FieldType | 'infer', { decimalMark, timeZone }: ConvertOptions): Shortcut {
  const number = type === 'integer' || decimalMark === ',' ? WHOLE : decimalMark ? POINTED : SURELY_POINTED;
  const date = timeZone ? IN_UTC : IN_NO_OTHER_ZONE;
  switch (type) {
    case 'integer':
    case 'number':
      return (json) => (number.test(json) ? json.slice(1, -1) : undefined);
    case 'decimal':
      return (json) => (number.test(json) ? `{"$numberDecimal":${json}}` : undefined);
    case 'boolean':
      return truthOf;
    case 'date':
      return (json) => {
        if (!date.test(json)) return undefined;
        const known = json.length - (json.endsWith('Z"') ? 2 : 1);
        return `{"$date":${json.slice(0, known)}${MIDNIGHT.slice(known)}`;
      };
    case 'infer':
      return (json) => (json.length < 18 && json !== '"-0"' && number.test(json) ? json.slice(1, -1) : truthOf(json));
    default:
      return () => undefined;
  }
}
