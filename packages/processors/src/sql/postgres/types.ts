import type { Cell, ColumnType, Kind } from '../dialect.ts';

/** By the ids of `pg_type`, which never change for built-in types. */
const BUILT_IN: [Kind, ...ids: number[]][] = [
  ['boolean', 16],
  ['integer', 20, 21, 23, 26],
  ['float', 700, 701],
  ['decimal', 1700],
  ['text', 19, 25, 1042, 1043],
  ['instant', 1184],
  ['timestamp', 1114],
  ['date', 1082],
  ['time', 1083],
  ['uuid', 2950],
  ['bytes', 17],
  ['json', 114, 3802],
];
const KINDS = new Map(BUILT_IN.flatMap(([kind, ...ids]) => ids.map((id) => [id, kind])));
const REAL = 700;
/** What the modifiers of texts and decimals have added to them. */
const HEADER = 4;

const LOOK_UP = `select typbasetype, typtypmod, case when typinput = 'array_in'::regproc and typdelim = ',' then typelem end
  from pg_catalog.pg_type where oid = $1`;

function limitsOf(kind: Kind, id: number, modifier: number): Omit<ColumnType, 'kind'> {
  if (kind === 'float') return { precision: id === REAL ? 24 : 53 };
  if (kind === 'instant' || kind === 'timestamp' || kind === 'time') return { scale: modifier < 0 ? 6 : modifier };
  if (modifier < 0) return {};
  const limit = modifier - HEADER;
  // A scale has eleven bits, and may be negative.
  return kind === 'decimal' ? { precision: limit >> 16, scale: (limit << 21) >> 21 } : { length: limit };
}

/** Finds what domains and arrays are made of. */
export class Types {
  private readonly known = new Map<number, Cell[]>();

  constructor(private readonly query: (sql: string, parameters: Cell[]) => Promise<{ rows: Cell[][] }>) {}

  async of(id: number, modifier: number): Promise<ColumnType> {
    const kind = KINDS.get(id);
    if (kind) return { kind, ...limitsOf(kind, id, modifier) };
    if (!this.known.has(id)) this.known.set(id, (await this.query(LOOK_UP, [id])).rows[0] ?? []);
    const [base, baseModifier = -1, element] = (this.known.get(id) ?? []).map(Number);
    if (base) return this.of(base, baseModifier);
    return element ? { kind: 'array', element: await this.of(element, modifier) } : { kind: 'other' };
  }
}
