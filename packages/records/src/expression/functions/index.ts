import { hasherOf, namespaceOf } from '../../language/bytes.ts';
import { datePatternOf } from '../../language/date-pattern.ts';
import { FunctionTable } from '../../language/functions.ts';
import { regexOf } from '../../language/regex.ts';
import { zoneOf } from '../../language/zone.ts';
import { jsonPathOf } from '../json-path.ts';
import { dates, durationOf } from './dates.ts';
import type { Build } from './define.ts';
import { encoding } from './encoding.ts';
import { arityOf } from './java-math.ts';
import { json } from './json.ts';
import { lists } from './lists.ts';
import { logic, search } from './logic.ts';
import { numbers, radixOf } from './numbers.ts';
import { manyValues, subjects } from './subjects.ts';
import { text } from './text.ts';

export const expressionFunctions = new FunctionTable<Build>(
  {
    Logic: logic,
    Text: text,
    Search: search,
    Lists: lists,
    JSON: json,
    Encoding: encoding,
    Numbers: numbers,
    Dates: dates,
    'Without a subject': subjects,
    'Many values': manyValues,
  },
  {
    regex: regexOf,
    pattern: datePatternOf,
    zone: zoneOf,
    duration: durationOf,
    algorithm: hasherOf,
    namespace: namespaceOf,
    jsonPath: jsonPathOf,
    method: arityOf,
    radix: radixOf,
  },
);

const HOST = 'an expression cannot read the machine that it runs on. Use a parameter';

/** NiFi's functions that are left out, and why. */
export const LEFT_OUT = new Map([
  ['hostname', HOST],
  ['ip', HOST],
  ['thread', HOST],
  ['getStateValue', 'an expression keeps no state between records'],
]);
