import path from 'node:path/posix';
import { FormatError, type RandomAccess } from '../format.ts';
import { MAX_RECORD_BYTES, OVER_THE_LIMIT } from '../oversize.ts';
import type { Characters } from '../xml/characters.ts';
import { type Attributes, hexUnescaped, localName, parseXml } from '../xml/parse.ts';
import { type ZipMember, zipMembers } from '../zip.ts';
import { type Look, lookOf } from './cells.ts';

/** They are held in memory. */
const MAX_SHARED_BYTES = 512 * 2 ** 20;

export interface Sheet {
  name: string;
  part: string;
  isHidden: boolean;
}

export const invalidWorkbook = (why: string): FormatError => new FormatError('invalid_xlsx', why);

export const tooLarge = (what: string): FormatError =>
  new FormatError('record_too_large', `${what} is ${OVER_THE_LIMIT}. Split it.`);

/** Gathers the runs of a text, without the phonetic ones that Japanese Excel adds. */
export class RichText {
  private runs = '';
  private isInRun = false;
  private isPhonetic = false;

  mark(name: string, isOpen: boolean): void {
    if (name === 'rPh') this.isPhonetic = isOpen;
    else if (name === 't' || name === 'v') this.isInRun = isOpen;
  }

  add(text: string): void {
    if (this.isInRun && !this.isPhonetic) this.runs += text;
    if (this.runs.length > MAX_RECORD_BYTES) throw tooLarge('A cell');
  }

  take(): string {
    const { runs } = this;
    this.runs = '';
    return hexUnescaped(runs);
  }
}

function asFormatError(error: unknown): unknown {
  if (error instanceof FormatError || (error instanceof Error && 'syscall' in error)) return error;
  return invalidWorkbook(`It is cut off or damaged (${(error as Error).message.split('.')[0]}). Get the whole file.`);
}

async function refuseOtherContent(whole: RandomAccess): Promise<void> {
  if (whole.size === 0) throw invalidWorkbook('It is empty. Get the whole file.');
  const head = (await whole.slice(0, Math.min(4, whole.size))).toString('hex');
  if (head === 'd0cf11e0')
    throw invalidWorkbook('It has a password, or is an old .xls workbook. Save it as .xlsx without a password.');
  if (!head.startsWith('504b'))
    throw invalidWorkbook('It is not a workbook, whatever its name. If it is text, set format to csv or xml.');
}

/** The parts of a workbook, and what its sheets share. */
export class Workbook {
  readonly sheets: Sheet[] = [];
  readonly strings: string[] = [];
  /** By a cell's style. */
  readonly looks: Look[] = [];
  is1904 = false;
  /** It asks to be calculated when it is opened, as the programs do that store 0 in place of a formula's value. */
  needsCalculation = false;

  private constructor(private readonly parts: Map<string, ZipMember>) {}

  static async open(whole: RandomAccess): Promise<Workbook> {
    await refuseOtherContent(whole);
    const members = await zipMembers(whole, 'invalid_xlsx');
    const book = new Workbook(new Map(members.map((member) => [member.name.toLowerCase(), member])));
    await book.load().catch((error) => Promise.reject(asFormatError(error)));
    return book;
  }

  async *bytesOf(part: string): AsyncIterable<Buffer> {
    const member = this.parts.get(part.toLowerCase());
    if (!member) throw invalidWorkbook(`It has no part ${part}, so it is not an Excel workbook. Save it as .xlsx.`);
    yield* member.bytes();
  }

  private async elements(part: string, visit: (name: string, attributes: Attributes) => void): Promise<void> {
    const handler = {
      open: (name: string, attributes: Attributes) => visit(localName(name), attributes),
      text() {},
      close() {},
    };
    for await (const _ of parseXml(this.bytesOf(part), handler));
  }

  private async relationsOf(part: string): Promise<{ id?: string; type: string; part: string }[]> {
    const folder = path.dirname(part);
    const relations: { id?: string; type: string; part: string }[] = [];
    await this.elements(path.join(folder, '_rels', `${path.basename(part)}.rels`), (_, { Id, Type = '', Target }) => {
      if (Target)
        relations.push({ id: Id, type: path.basename(Type), part: path.resolve('/', folder, Target).slice(1) });
    });
    return relations;
  }

  private async load(): Promise<void> {
    const main = (await this.relationsOf('')).find(({ type }) => type === 'officeDocument')?.part ?? 'xl/workbook.xml';
    if (!/workbook[^/]*\.xml$/i.test(main))
      throw invalidWorkbook(`It holds ${main}, so it is not an .xlsx workbook. Save it as one.`);
    const relations = await this.relationsOf(main);
    await this.elements(main, (name, attributes) => {
      if (name === 'workbookPr') this.is1904 ||= /^(1|true)$/.test(attributes.date1904 ?? '');
      if (name === 'calcPr') this.needsCalculation = /^(1|true)$/.test(attributes.fullCalcOnLoad ?? '');
      if (name !== 'sheet') return;
      const [, id] = Object.entries(attributes).find(([key]) => key.endsWith(':id')) ?? [];
      const part = relations.find((relation) => relation.id === id && relation.type === 'worksheet')?.part;
      if (part)
        this.sheets.push({
          name: hexUnescaped(attributes.name ?? ''),
          part,
          isHidden: /hidden/i.test(attributes.state ?? ''),
        });
    });
    for (const { type, part } of relations.filter((it) => this.parts.has(it.part.toLowerCase()))) {
      if (type === 'styles') await this.loadLooks(part);
      if (type === 'sharedStrings') await this.loadStrings(part);
    }
  }

  private async loadLooks(part: string): Promise<void> {
    const codes = new Map<string | undefined, string | undefined>();
    let section = '';
    await this.elements(part, (name, { numFmtId, formatCode }) => {
      if (name.endsWith('s')) section = name;
      else if (name === 'numFmt' && section === 'numFmts') codes.set(numFmtId, formatCode);
      else if (name === 'xf' && section === 'cellXfs') this.looks.push(lookOf(Number(numFmtId), codes.get(numFmtId)));
    });
  }

  private async loadStrings(part: string): Promise<void> {
    if ((this.parts.get(part.toLowerCase())?.size ?? 0) > MAX_SHARED_BYTES) {
      throw new FormatError(
        'workbook_too_large',
        `Its texts are over the limit of ${MAX_SHARED_BYTES / 2 ** 20} MB. Save it as CSV.`,
      );
    }
    const text = new RichText();
    const handler = {
      open: (name: string) => text.mark(localName(name), true),
      text: (run: Characters) => text.add(run.toString()),
      close: (name: string) =>
        localName(name) === 'si' ? this.strings.push(text.take()) : text.mark(localName(name), false),
    };
    for await (const _ of parseXml(this.bytesOf(part), handler));
  }
}
