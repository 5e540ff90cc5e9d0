import type { ColumnType } from './column-type.ts';
import { type Database, SqlError } from './database.ts';
import type { SqlShape } from './sql-shape.ts';
import type { Table } from './table.ts';

// Decides, column by column, whether text that spells numbers or times goes to SQL as such or as text. A query must
// not only run: it must not put such text in alphabetical order either, where 9 comes after 10.

const MOST_TRIES = 300;
/** A collation that changes nothing. It follows a column through the query's plan. */
const MARK = 'posix';
const COMPARISONS = /^COMPARE_(LESS|GREATER|(NOT_)?BETWEEN)/;
const ORDERING_FUNCTIONS =
  /^((list_)?(min|max|median|quantile.*)|greatest|least|(list|array)_(reverse_)?sort|arg_?(min|max).*|(min|max)_by)$/;

interface PlanNode {
  type?: string;
  qname?: { path: string[] };
  name?: string;
  expression?: PlanNode;
  children?: PlanNode[];
  return_type?: unknown;
}

/** Whether a plan puts marked text in order anywhere. */
function ordersMarked(node: unknown): boolean {
  if (typeof node !== 'object' || node === null) return false;
  const { type = '', qname, name = qname?.path.at(-1) ?? '', expression, children = [] } = node as PlanNode;
  const operands = /^(A|DE)SCENDING$/.test(`${type}`)
    ? [expression]
    : COMPARISONS.test(`${type}`) || ORDERING_FUNCTIONS.test(name)
      ? children.slice(Number(/^arg|_by$/.test(name)))
      : [];
  const isMarked = (operand: PlanNode | undefined): boolean =>
    JSON.stringify(operand?.return_type ?? '').includes(`"collation":"${MARK}"`);
  return operands.some(isMarked) || Object.values(node).some(ordersMarked);
}

function whyText({ name, profile }: ColumnType): string {
  if (!profile.odd) return `${name} is text elsewhere in the query. Cast it there, with ${name}::VARCHAR.`;
  const cast = profile.meaning === 'date' ? `strptime(${name}, ...)` : `TRY_CAST(${name} AS DOUBLE)`;
  return `${name} is text, because of ${profile.odd}. Give the field a type where it is read, or use ${cast}.`;
}

/** What is wrong with the query under the columns' present types. */
interface Objection {
  error: SqlError;
  /** The column that it would put in alphabetical order. */
  column?: ColumnType;
}

export class Typing {
  private readonly columns: ColumnType[];
  private tries = 0;
  private ordering: SqlError | undefined;

  /** `mayFail` says of a field of text whether it may be taken for numbers, so that records with other text fail. */
  constructor(
    private readonly database: Database,
    private readonly shape: SqlShape,
    private readonly tables: Table[],
    private readonly mayFail: (column: ColumnType) => boolean,
  ) {
    this.columns = tables.flatMap(({ type }) => type.all);
  }

  /** Switches the columns that need it, and leaves the database with empty tables of those types. */
  async settle(): Promise<void> {
    for (const column of this.columns) column.isSwitched = false;
    const suspects = this.columns.filter(({ profile }) => profile.meaning);
    // Text of one shape is in the right order, but a constant that it is compared with may have another.
    if (await this.search(suspects)) return;
    this.ordering = undefined;
    const misordered = suspects.filter(({ profile }) => !profile.hasOneShape);
    if (await this.search(misordered)) return;
    const { error } = (await this.objection(misordered)) as Objection;
    const culprit = suspects.find(({ name, isText, profile }) => isText && profile.odd && this.shape.mentions(name));
    throw this.ordering ?? (culprit && /VARCHAR/.test(error.reason) ? error.withAdvice(whyText(culprit)) : error);
  }

  /** Tries each switch that ends the objection, and goes on from there with the next. */
  private async search(suspects: ColumnType[], earlier?: Objection): Promise<boolean> {
    if (!earlier) this.tries = 0;
    const objection = await this.objection(suspects);
    if (!objection) return true;
    if (objection.error.message === earlier?.error.message || this.tries++ > MOST_TRIES) return false;
    const candidates = objection.column
      ? [objection.column]
      : this.columns.filter(({ name }) => this.shape.mentions(name));
    if (objection.column) this.ordering ??= objection.error;
    for (const column of candidates) {
      if (column.isSwitched || !(column.canSwitch || (!objection.column && this.mayFail(column)))) continue;
      column.isSwitched = true;
      if (await this.search(suspects, objection)) return true;
      column.isSwitched = false;
    }
    return false;
  }

  private async objection(suspects: ColumnType[]): Promise<Objection | undefined> {
    const { database, shape } = this;
    const failure = await this.createTables()
      .then(() => database.check(shape.sql))
      .catch((error) => (error instanceof SqlError ? error : Promise.reject(error)));
    if (failure) return { error: failure };
    const texts = suspects.filter(({ isText }) => isText);
    for (const column of texts) {
      await this.createTables(column);
      if (!ordersMarked(await database.planOf(shape.sql))) continue;
      const reason = `It would put ${column.profile.meaning}s in alphabetical order.`;
      const advice = `${whyText(column)} If you mean that order, write COLLATE C after it.`;
      return { error: new SqlError('Order', reason, '').withAdvice(advice), column };
    }
    if (texts.length > 0) await this.createTables();
    return undefined;
  }

  private async createTables(marked?: ColumnType): Promise<void> {
    for (const { name, type } of this.tables)
      await this.database.createTable(name, type, (it) => it.blank(marked, `NULL::VARCHAR COLLATE ${MARK}`));
  }
}
