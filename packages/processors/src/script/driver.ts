export const SCRIPT_PARAMETERS = ['record', 'attributes', 'route', 'console'];

/**
 * Runs inside QuickJS, where it calls the user's function for record after record, so that a whole batch crosses in
 * a few calls. `mark` starts a string that stands for a BigInt, which JSON lacks.
 *
 * An input is two lines, the record and its attributes. An answer is two lines, the result and an Outcome or nothing.
 * The result starts with a space if it is the very object that the script was given.
 */
export const DRIVER = `(script, mark, sliceMs) => {
  const { parse, stringify } = JSON;
  const { now } = Date;
  BigInt.prototype.toJSON = function () { return mark + this; };
  const revive = (name, value) =>
    typeof value === 'string' && value.startsWith(mark) ? BigInt(value.slice(mark.length)) : value;
  // A typed value stays an object, and acts as its number, instant or text wherever JavaScript needs one.
  const { valueOf, toString } = Object.prototype;
  const numberIn = (it) => it.$numberDecimal ?? it.$numberDouble ?? it.$numberInt ?? it.$numberLong;
  Object.prototype.valueOf = function () {
    const digits = numberIn(this);
    if (typeof digits === 'string') return this.$numberLong && !Number.isSafeInteger(+digits) ? BigInt(digits) : +digits;
    return this.$date === undefined ? valueOf.call(this) : +new Date(this.$date);
  };
  Object.prototype.toString = function () {
    const text = this && (numberIn(this) ?? this.$oid ?? this.$uuid ?? this.$date);
    return typeof text === 'string' ? text : toString.call(this);
  };
  function refuseLoss(name, given) {
    const value = given === null && this[name] instanceof Date ? NaN : given;
    const isLost = typeof value === 'number'
      ? !Number.isFinite(value)
      : value instanceof Map || value instanceof Set || value instanceof Promise;
    if (!isLost) return value;
    const what = typeof value === 'number' ? value : 'a ' + value.constructor.name;
    throw new TypeError((name ? '"' + name + '"' : 'The result') + ' is ' + what + ', which a record cannot hold');
  }

  let lines = [], at = 0, answers = [], outcome;
  const route = (name) => { (outcome ??= {}).route = String(name); };
  const log = (...values) => {
    const words = values.map((it) => typeof it === 'object' && !(it instanceof Error) ? stringify(it) : String(it));
    const logs = ((outcome ??= {}).logs ??= []);
    if (logs.length < 100) logs.push(words.join(' ').slice(0, 10000));
  };
  const console = { log, info: log, warn: log, error: log, debug: log };

  function answer(text, given) {
    const attributes = given ? parse(given) : undefined;
    const record = text[0] === '!' ? parse(text.slice(1), revive) : parse(text);
    const result = script(record, attributes, route, console) ?? null;
    const json = stringify(result);
    if (json === undefined) throw new TypeError('The result is a ' + typeof result + ', not a record');
    if (json.includes('null') || json.includes('{}')) stringify(result, refuseLoss);
    if (given && stringify(attributes) !== given) (outcome ??= {}).attributes = parse(stringify(attributes, refuseLoss));
    return result === record ? ' ' + json : json;
  }

  return {
    load(input) { lines = input.split('\\n'); at = 0; },
    work() {
      const until = now() + sliceMs;
      do {
        let json = 'null';
        outcome = undefined;
        try {
          json = answer(lines[at], lines[at + 1]);
        } catch (error) {
          if (error === null || error?.message === 'out of memory') throw error;
          const message = error instanceof Error || typeof error !== 'object' ? String(error) : stringify(error);
          outcome = { logs: outcome?.logs, error: message.slice(0, 1000), stack: String(error?.stack) };
        }
        answers.push(json + '\\n' + (outcome ? stringify(outcome) : ''));
        at += 2;
      } while (at < lines.length && now() < until);
    },
    take() { const taken = answers; answers = []; return taken.join('\\n'); },
  };
}`;
