import { conceal } from '@millrace/flow';
import { Base, Batch, type Cell, type Column, type Columns, type Edit, isInner } from '@millrace/records/layout';
import type { Context, ProcessorDefinition } from '@millrace/sdk';

/** A shorter secret could be anyone's data, so it is concealed only in messages. */
const LEAST_IN_DATA = 8;
const LEAST_IN_MESSAGES = 3;
const JSON_STRING = /"(?:[^"\\]|\\.)*"/g;

export function spellingsOf(secrets: readonly string[]): string[] {
  return [...new Set(secrets.flatMap((secret) => [secret, encodeURI(secret), encodeURIComponent(secret)]))];
}

function mapColumns(columns: Columns, replace: (cell: string, row?: number) => string): Columns {
  const map = (column: Column): Column => {
    if (typeof column !== 'object') return typeof column === 'string' ? replace(column) : column;
    return isInner(column) ? mapColumns(column, replace) : column.map((cell: Cell, row) => cell && replace(cell, row));
  };
  return new Map(Array.from(columns, ([name, column]) => [name, map(column)]));
}

/** Takes secrets out of what a processor says of records, and out of what servers answer, before it is stored. */
export class Concealer {
  private readonly secrets: string[];
  private readonly inData: string[];

  /** Whether its records come from a server that was sent the secrets. */
  private readonly isAnswer: boolean;

  constructor(
    secrets: readonly string[],
    definition: ProcessorDefinition,
    private readonly context: Pick<Context, 'warn'>,
  ) {
    this.isAnswer = definition.reaches === 'http';
    this.secrets = spellingsOf(secrets.filter(({ length }) => length >= LEAST_IN_MESSAGES));
    this.inData = spellingsOf(secrets.filter(({ length }) => length >= LEAST_IN_DATA));
  }

  edit(edit: Edit): Edit {
    const { isAnswer } = this;
    if (this.secrets.length === 0) return edit;
    const errors = this.withErrors(edit.errors);
    const failed = new Set(edit.routes.get('failure'));
    // A failed record goes on without the step's edits, which would only stay behind in its history.
    const isVoid = (row: number | undefined): boolean => (row === undefined ? edit.routes.size === 1 : failed.has(row));
    const [fields, attributes] = [edit.fields, edit.attributes]
      .map((columns) => (failed.size > 0 ? mapColumns(columns, (cell, row) => (isVoid(row) ? 'null' : cell)) : columns))
      .map((columns) => (isAnswer ? this.answered(columns) : columns)) as [Columns, Columns];
    return { ...edit, errors, fields, attributes };
  }

  /** For records that a processor has made or read. */
  batch(batch: Batch): Batch {
    const { isAnswer } = this;
    if (this.secrets.length === 0) return batch;
    const attributes = this.withErrors(isAnswer ? this.answered(batch.attributes) : batch.attributes);
    const text = isAnswer ? batch.base.bytes.toString() : '';
    const concealed = this.data(text);
    const base = concealed === text ? batch.base : new Base(Buffer.from(concealed));
    return new Batch(base, batch.rows, batch.fields, attributes);
  }

  private withErrors(columns: Columns): Columns {
    const errors = new Map([...columns].filter(([name]) => name !== 'error.code' && /^(error|http)\./.test(name)));
    const replace = (cell: string): string => (cell[0] === '"' ? JSON.stringify(this.message(JSON.parse(cell))) : cell);
    return errors.size === 0 || !columns.has('error.message')
      ? columns
      : new Map([...columns, ...mapColumns(errors, replace)]);
  }

  private message(text: string): string {
    let rest = conceal(text, this.secrets);
    // Messages cut long values short.
    for (const secret of rest.includes('…') ? this.secrets : []) {
      for (let length = secret.length - 1; length >= LEAST_IN_MESSAGES; length--)
        rest = rest.replaceAll(`${secret.slice(0, length)}…`, '***…');
    }
    return rest;
  }

  private answered(columns: Columns): Columns {
    return mapColumns(columns, (cell) => this.data(cell));
  }

  private data(json: string): string {
    // A server may spell a secret with escapes of its own, or echo the header that had it.
    const mayHave = (text: string): boolean =>
      /\\[u/]|Basic /.test(text) || this.inData.some((secret) => text.includes(JSON.stringify(secret).slice(1, -1)));
    if (!mayHave(json)) return json;
    return json.replace(JSON_STRING, (spelled) => {
      if (!mayHave(spelled)) return spelled;
      const text: string = JSON.parse(spelled);
      const concealed = conceal(text, this.inData).replace(/Basic [\w+/]{8,}=*/g, (header) =>
        conceal(header, this.secrets),
      );
      if (concealed === text) return spelled;
      this.context.warn(
        'secret_echoed',
        'An answer has a secret that was sent with the request. Records have *** in its place.',
      );
      return JSON.stringify(concealed);
    });
  }
}
