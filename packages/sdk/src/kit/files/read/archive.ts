import type { Json } from '@millrace/records';
import {
  type ByteSource,
  type Cursor,
  FormatError,
  type FormatName,
  formatOfFile,
  isRaw,
  loadFormat,
  START,
  sourceOf,
  unpacked,
  wholeOf,
} from '@millrace/records/formats';
import { type ZipMember, zipMembers } from '@millrace/records/zip';
import { fileFault } from '../file-fault.ts';
import { unknownFormat } from '../format-settings.ts';
import { inputChanged } from './change-guard.ts';
import { isData, isZip } from './inputs.ts';
import { encodingFor } from './open-input.ts';
import type { InputPiece, Reading } from './read-input.ts';

/** An archive's cursor is that of one of its members, with this as its state. */
type Within = { index: number; name: string; format: FormatName; state?: Json | undefined };

interface Chosen extends ZipMember {
  format: FormatName;
}

/** A pattern with no slash is about the name alone, in whichever folder. */
function matcherOf(pattern = '*'): (name: string) => boolean {
  const literals = pattern.split('*').map((text) => text.replace(/\W/g, '\\$&'));
  const expression = new RegExp(`${pattern.includes('/') ? '^' : '(^|/)'}${literals.join('[^/]*')}$`);
  return (name) => expression.test(name);
}

function choose({ config, context }: Reading, archive: string, members: ZipMember[]): Chosen[] {
  const matches = matcherOf(config.zipFiles);
  const isVisible = (name: string): boolean =>
    name.split('/').every((it) => it === '.' || (isData(it) && it !== '__MACOSX'));
  const wanted = members.filter(({ name }) => isVisible(name) && matches(name));
  const formatOf = ({ name }: ZipMember): FormatName | undefined =>
    isZip(name) ? undefined : (config.format ?? formatOfFile(name));
  const [unknown, ...more] = wanted.filter((member) => !formatOf(member));
  const why = unknown && (isZip(unknown.name) ? `${unknown.name} is an archive itself.` : unknownFormat(unknown.name));
  const chosen = wanted
    .flatMap((member) => ({ ...member, format: formatOf(member) as FormatName }))
    .filter((it) => it.format);
  // In a folder it may be there for another purpose.
  if (chosen.length === 0 && (isZip(config.path) || config.zipFiles || config.afterReading !== 'keep')) {
    const problem = why ?? (config.zipFiles ? `No file in it matches ${config.zipFiles}.` : 'It holds no file.');
    throw new FormatError('empty_zip', problem);
  }
  if (why && config.afterReading === 'delete') {
    const advice = 'Or choose the files with zipFiles, or set afterReading to move.';
    throw new FormatError('zip_partly_read', `Deleting it would lose files that are not read. ${why} ${advice}`);
  }
  // Not the code for a folder's files, since only the first warning of a code is shown.
  if (why) context.warn('zip_files_skipped', `Skipped ${more.length + 1} of the files in ${archive}. ${why}`);
  return chosen.sort((a, b) => Number(a.name > b.name) - Number(a.name < b.name));
}

/** The pieces of the files in a zip archive, in the order of their paths. Nothing is unpacked onto a disk. */
export async function* piecesOfArchive(
  reading: Reading,
  archive: string,
  packed: ByteSource,
  from: Cursor,
): AsyncIterable<InputPiece> {
  const { config } = reading;
  const members = choose(reading, archive, await zipMembers(await wholeOf(packed), 'invalid_zip'));
  const resumed = from.state as Within | undefined;
  const atResumed = resumed && members[resumed.index];
  if (resumed && (atResumed?.name !== resumed.name || atResumed.format !== resumed.format))
    throw inputChanged(archive, 'was given other settings');
  for (const [index, { name, format, bytes }] of members.entries()) {
    if (resumed && index < resumed.index) continue;
    const file = `${archive}/${name}`;
    const cursor = index === resumed?.index ? { ...from, state: resumed.state } : START;
    const source = sourceOf(bytes(), encodingFor(format, config.encoding), isRaw(format) ? 0 : cursor.offset);
    source.fromStart = () => unpacked(bytes());
    try {
      for await (const piece of (await loadFormat(format)).read(source, cursor, { origin: file, ...config })) {
        const within = { index, name, format, state: piece.next.state } satisfies Within as Json;
        yield { ...piece, file, format, next: { ...piece.next, state: within } };
      }
    } catch (error) {
      throw fileFault(error, 'read', file);
    }
  }
}
