import { RecordError } from '../record-error.ts';
import { closest } from '../suggest.ts';
import type { Value } from '../value.ts';
import type { Cursor } from './cursor.ts';
import { Refusal } from './refusal.ts';
import { textOf } from './text.ts';

export interface FunctionReference {
  name: string;
  group: string;
  /** A name that ends in `?` may be left out, and one that starts with `...` may repeat. */
  parameters: string[];
  help: string;
  /** It starts an expression, and does not follow a colon. */
  startsExpression?: boolean;
}

export interface Definition<Build> extends Omit<FunctionReference, 'group'> {
  /** It gives true or false. */
  isTest?: boolean;
  build: Build;
}

export interface Argument<Evaluate> {
  evaluate: Evaluate;
  at: number;
  /** Its value, if that is the same for every record. */
  constant?: Value;
}

/** `signature` is written as in the manual: `substring(from, to?)`. */
export function define<Build>(signature: string, help: string, build: Build): Definition<Build> {
  const [name = '', ...parameters] = signature.split(/[(), ]+/).filter(Boolean);
  return { name, parameters, help, build };
}

/** A language's functions, in the groups that the manual shows. */
export class FunctionTable<Build> {
  private readonly byName: Map<string, Definition<Build>>;

  constructor(
    private readonly groups: Record<string, Definition<Build>[]>,
    /** By parameter name: what refuses a bad constant before any record meets it. */
    private readonly checks: Record<string, (text: string) => unknown>,
  ) {
    this.byName = new Map(Object.values(groups).flatMap((group) => group.map((it) => [it.name, it] as const)));
  }

  has(name: string): boolean {
    return this.byName.has(name);
  }

  find(name: string, cursor: Cursor, at: number): Definition<Build> {
    const definition = this.byName.get(name);
    if (definition) return definition;
    const names = [...this.byName.keys()];
    const meant = closest(name, names) ?? names.findLast((it) => name.startsWith(it) || it.startsWith(name));
    return cursor.fail(`There is no function "${name}"${meant ? `. Did you mean "${meant}"?` : ''}`, at);
  }

  check({ name, parameters }: Definition<Build>, given: Argument<unknown>[], cursor: Cursor, at: number): void {
    const least = parameters.filter((it) => !it.endsWith('?')).length;
    const repeats = parameters.at(-1)?.startsWith('...');
    if (given.length < least || (!repeats && given.length > parameters.length)) {
      const count = given.length === 1 ? '1 argument' : `${given.length} arguments`;
      cursor.fail(`${name}(${parameters.join(', ')}) cannot take ${count}`, at);
    }
    for (const [index, argument] of given.entries()) {
      const parameter = (parameters[index] ?? parameters.at(-1) ?? '').replace(/\W/g, '');
      try {
        if (argument.constant != null) this.checks[parameter]?.(textOf(argument.constant));
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        cursor.fail(error.message.replace(/\.$/, ''), argument.at);
      }
    }
  }

  reference(): FunctionReference[] {
    return Object.entries(this.groups).flatMap(([group, definitions]) =>
      definitions.map(({ name, parameters, help, startsExpression }) => ({
        name,
        group,
        parameters,
        help,
        startsExpression,
      })),
    );
  }
}

/** Makes a function's refusal fail the record, and say where in the setting it happened. */
export function located<First, Second, Result>(
  name: string,
  column: number,
  run: (first: First, second: Second) => Result,
): (first: First, second: Second) => Result {
  return (first, second) => {
    try {
      return run(first, second);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      throw new RecordError('expression_failed', `${name} at column ${column}: ${error.message}`);
    }
  };
}
