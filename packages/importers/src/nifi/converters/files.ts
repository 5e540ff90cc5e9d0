import { WRITER } from '../content.ts';
import { type AddedStep, type Conversion, type Converter, passOn, type Step, Unconvertible } from '../conversion.ts';
import { fieldStep, quoted } from '../expressions.ts';
import { formatDownstream, formatUpstream, isTextFormat } from '../formats.ts';
import { FILE_SOURCE, neverEnds } from '../grain.ts';
import type { Part } from '../part.ts';
import { scheduleOf } from '../schedule.ts';

const GLOB_TOKEN = /\[\^\\?\.\]\.\*|\.[*+]\??|\\[.\-_ ]|\((?:\?:)?[\w.|-]+\)|[\w\- ]|\./y;

/** How NiFi looks for files, and how it remembers them. */
const LISTING = [
  ...['Batch Size', 'Polling Interval', 'Input Directory Location', 'Include File Attributes'],
  ...['Target System Timestamp Precision', 'Entity Tracking Time Window', 'Entity Tracking Node Identifier'],
  ...['Entity Tracking State Cache', 'Distributed Cache Service', 'Track Performance', 'Listing Strategy'],
  ...['Maximum Number of Files to Track', 'Max Disk Operation Time', 'Max Directory Listing Time'],
];

interface Place {
  folder: string;
  /** The settings with which it signs in. */
  config?: Step['config'];
}

/** A regular expression for file names as a glob. Undefined if it says more than a glob can. */
function globOf(filter: string): string | undefined {
  const text = filter.replace(/^\^|\$$/g, '').replace(/\((\.[*+])\)/g, '$1');
  let glob = '';
  for (GLOB_TOKEN.lastIndex = 0; GLOB_TOKEN.lastIndex < text.length; ) {
    const [token] = GLOB_TOKEN.exec(text) ?? [];
    if (!token) return undefined;
    if (token.startsWith('('))
      glob += token.replace(/^\((\?:)?|\)$/g, '').replace(/^.*\|.*$/, (all) => `{${all.replaceAll('|', ',')}}`);
    else glob += token.length > 1 && !token.startsWith('\\') ? '*' : token.at(-1);
  }
  return glob.replace(/\*+/g, '*');
}

/** The names to read. Where no glob is exact, a wider one is read and the filter is applied to the records. */
function namesOf(part: Part, given = '.*'): { names: string; filtering: AddedStep[] } {
  const filter = part.around.references.filled(given);
  const names = globOf(filter);
  if (names) return { names, filtering: [] };
  const ending = /\||\(\?/.test(filter) ? '' : (/(?<![\\\w])\w+(?=\$?$)/.exec(filter)?.[0] ?? '');
  part.differs(`It reads all files named *${ending}, and drops the records of those that do not match its filter.`);
  const routes = { success: `\${file.name:matches(${quoted(filter)})}` };
  return { names: `*${ending}`, filtering: [{ name: 'Filter by name', type: 'Route', config: { routes } }] };
}

function folderOf(part: Part, folder: string): string {
  if (!/^([/\\$#]|\w+:)/.test(folder))
    part.differs("Its folder is a relative path, which starts at the flow file's folder.");
  return folder.replaceAll('\\', '/').replace(/\/$/, '');
}

/** `deletes` is undefined for a listing, which leaves the files where they are and remembers them. */
export function readFiles(
  part: Part,
  place: Place & { filter?: string; isRecursive: boolean; deletes?: boolean },
): Conversion {
  const { isRecursive, deletes } = place;
  const isFetched = part.around.graph.downstream(part.processor).some(({ type }) => type.startsWith('Fetch'));
  if (deletes === undefined && (!isFetched || part.service(...WRITER)))
    throw new Unconvertible('It gives the names of files, and ReadFile gives their records.');
  const folder = folderOf(part, place.folder);
  const { names, filtering } = namesOf(part, place.filter);
  const takesOnce = deletes ?? part.choice('Listing Strategy') !== 'none';
  part.skip(...LISTING);
  const { name, settings, columns } = formatDownstream(part);
  if (!name) part.differs('It reads the records in each file, in the format that the extension names.');
  if (deletes) part.differs('It does not delete the files that it has read.');
  // NiFi takes each file once. On a schedule, files that stay would be read again and again.
  const takesChanges = takesOnce && scheduleOf(part) !== undefined;
  if (takesChanges) part.differs('Each run reads the files that are new or have changed.');
  return {
    type: 'ReadFile',
    config: {
      path: isRecursive ? `${folder}/**/${names}` : names === '*' ? folder : `${folder}/${names}`,
      ...place.config,
      format: name,
      ...settings,
      emit: takesChanges ? 'changes' : undefined,
    },
    outlets: {
      success: { from: takesChanges ? ['new', 'updated'] : 'success', through: [...filtering, ...naming(columns)] },
    },
    discard: ['removed'],
  };
}

function naming(columns: string[] | undefined): AddedStep[] {
  const move = Object.fromEntries((columns ?? []).map((column, index) => [`column_${index + 1}`, fieldStep(column)]));
  return columns ? [{ name: 'Name the columns', type: 'UpdateRecord', config: { move } }] : [];
}

function readFolder(part: Part): Conversion {
  part.expect(undefined, 'Path Filter');
  return readFiles(part, {
    folder: part.required('Input Directory'),
    filter: part.fixed('File Filter'),
    isRecursive: part.flag(true, 'Recurse Subdirectories'),
    deletes: part.type === 'GetFile' ? !part.flag(false, 'Keep Source File') : undefined,
  });
}

function tailFile(part: Part): Conversion {
  part.expect('single file', 'Tailing Mode');
  part.expect(undefined, 'Line Start Pattern');
  part.skip('State Location', 'Lookup Frequency', 'Maximum Age', 'Max Buffer Size', 'Preallocated Buffer Size');
  const { name = 'lines', settings, columns } = formatDownstream(part);
  return {
    type: 'ReadFile',
    config: { path: folderOf(part, part.required('Files to Tail')), format: name, ...settings, watch: true },
    outlets: { success: { through: naming(columns) } },
    isEndless: true,
  };
}

/** The ReadFile in the place of the listing has read the file already. */
export function fetchListed(part: Part, isListed: boolean): Conversion {
  if (!isListed) throw new Unconvertible('It fetches other files than a listing names. Read them with ReadFile.');
  if ((part.choice('Completion Strategy') ?? 'none') !== 'none')
    part.differs("It does not move or delete the files. ReadFile's afterReading does that.");
  part.skip('Move Destination Directory', 'Move Conflict Strategy', 'Create Directory');
  return passOn({ 'not.found': [], 'permission.denied': [], 'comms.failure': [] });
}

function fetchFile(part: Part): Conversion {
  const isListed = part.around.graph.upstream(part.processor).some(({ type }) => type === 'ListFile');
  const file = part.text('File to Fetch') ?? '${absolute.path}/${file.name}';
  part.skip('Log level when file not found', 'Log level when permission denied');
  return fetchListed(part, isListed && /^\$\{absolute\.path\}\/?\$\{file\.name\}$/.test(file));
}

/** `replaces` is whether NiFi replaced a file of the same name. */
export function writeFiles(part: Part, place: Place & { file?: string; replaces: boolean }): Conversion {
  const { folder, file = '${file.name}' } = place;
  const upstream = part.around.graph.upstream(part.processor);
  const hasFileName = upstream.some(
    ({ type, properties }) => FILE_SOURCE.test(type) || properties.some(({ key }) => key === 'filename'),
  );
  const isNamed = hasFileName || !file.includes('${file.name}');
  if ((folder + file.replace('${file.name}', '')).includes('${'))
    part.differs('A slash in a value of the path is escaped, and makes no folder.');
  const isEndless = neverEnds(part);
  const isCopy = upstream.some(({ type }) => FILE_SOURCE.test(type));
  const { name = isCopy ? undefined : 'json', settings } = formatUpstream(part);
  const replaces = place.replaces && isNamed && !isEndless;
  if (replaces) part.differs('All records of a run that have one file name go into one file.');
  else part.differs('It gathers records in numbered files, so that it overwrites none.');
  const isPacked = upstream.some(
    (it) => it.type === 'CompressContent' && part.aside(it).choice('Mode') !== 'decompress',
  );
  const stem = isNamed ? file : file.replace('${file.name}', `records.${isTextFormat(name) ? 'txt' : name}`);
  return {
    type: 'WriteFile',
    config: {
      path: `${folderOf(part, folder)}/${stem}${isPacked && !stem.endsWith('.gz') ? '.gz' : ''}`,
      ...place.config,
      format: name,
      ...settings,
      mode: replaces ? undefined : 'roll',
      rollEvery: isEndless ? '1m' : undefined,
    },
  };
}

function putFile(part: Part): Conversion {
  const folder = part.settled(part.text('Directory'));
  if (!folder) throw new Unconvertible('It has no Directory.');
  const replaces = part.choice('Conflict Resolution Strategy') === 'replace';
  // In numbered files no name conflicts.
  if (!replaces) part.skip('Conflict Resolution Strategy');
  return writeFiles(part, { folder, replaces });
}

export const fileConverters: Record<string, Converter> = {
  GetFile: readFolder,
  ListFile: readFolder,
  FetchFile: fetchFile,
  TailFile: tailFile,
  PutFile: putFile,
};
