import { type Conversion, type Converter, passOn, Unconvertible } from '../conversion.ts';
import { fieldStep } from '../expressions.ts';
import { formatDownstream, formatUpstream } from '../formats.ts';
import type { Part } from '../part.ts';
import { scheduleOf } from '../schedule.ts';

const GLOB_TOKEN = /\[\^\\?\.\]\.\*|\.[*+]\??|\\[.\-_ ]|\((?:\?:)?[\w.|-]+\)|[\w\- ]|\./y;
const FILE_SOURCE = /^(GetFile|ListFile)$/;
const LISTENER = /^(ListenHTTP|HandleHttpRequest)$/;

/** How NiFi looks for files, and how it remembers them. */
const LISTING = [
  ...['Batch Size', 'Polling Interval', 'Input Directory Location', 'Include File Attributes', 'Listing Strategy'],
  ...['Target System Timestamp Precision', 'Entity Tracking Time Window', 'Entity Tracking Node Identifier'],
  ...['Entity Tracking State Cache', 'Distributed Cache Service', 'Track Performance'],
  ...['Maximum Number of Files to Track', 'Max Disk Operation Time', 'Max Directory Listing Time'],
];

/** A regular expression for file names as a glob. */
function globOf(filter: string): string {
  const text = filter.replace(/^\^|\$$/g, '');
  let glob = '';
  for (GLOB_TOKEN.lastIndex = 0; GLOB_TOKEN.lastIndex < text.length; ) {
    const [token] = GLOB_TOKEN.exec(text) ?? [];
    if (!token)
      throw new Unconvertible(`Its File Filter ${filter} has no equivalent. Write it as a pattern, such as *.csv.`);
    if (token.startsWith('('))
      glob += token.replace(/^\((\?:)?|\)$/g, '').replace(/^.*\|.*$/, (all) => `{${all.replaceAll('|', ',')}}`);
    else glob += token.length > 1 && !token.startsWith('\\') ? '*' : token.at(-1);
  }
  return glob.replace(/\*+/g, '*');
}

function folderOf(part: Part, folder: string): string {
  if (!/^([/\\$#]|\w:)/.test(folder))
    part.differs("Its folder is a relative path, which starts at the flow file's folder.");
  return folder.replaceAll('\\', '/').replace(/\/$/, '');
}

function readFiles(part: Part): Conversion {
  const folder = folderOf(part, part.required('Input Directory'));
  const names = globOf(part.around.references.filled(part.fixed('File Filter') ?? '.*'));
  const isRecursive = part.flag(true, 'Recurse Subdirectories');
  const keeps = part.flag(false, 'Keep Source File') || part.choice('Listing Strategy') === 'none';
  part.expect(undefined, 'Path Filter');
  part.skip(...LISTING);
  const { name, settings, columns } = formatDownstream(part);
  if (!name) part.differs('It reads the records in each file, in the format that the extension names.');
  if (part.type === 'GetFile' && !keeps) part.differs('It does not delete the files that it has read.');
  // NiFi takes each file once. On a schedule, files that stay would be read again and again.
  const takesChanges = !keeps && scheduleOf(part) !== undefined;
  if (takesChanges) part.differs('Each run reads the files that are new or have changed.');
  const move = Object.fromEntries((columns ?? []).map((column, index) => [`column_${index + 1}`, fieldStep(column)]));
  const through = columns ? [{ name: 'Name the columns', type: 'UpdateRecord', config: { move } }] : [];
  return {
    type: 'ReadFile',
    config: {
      path: isRecursive ? `${folder}/**/${names}` : names === '*' ? folder : `${folder}/${names}`,
      format: name,
      ...settings,
      emit: takesChanges ? 'changes' : undefined,
    },
    outlets: { success: { from: takesChanges ? ['new', 'updated'] : 'success', through } },
    discard: ['removed'],
  };
}

function fetchFile(part: Part): Conversion {
  const isListed = part.around.graph.upstream(part.processor).some(({ type }) => type === 'ListFile');
  const file = part.text('File to Fetch');
  if (!isListed || (file && file !== '${absolute.path}/${file.name}')) {
    throw new Unconvertible('It fetches other files than a ListFile names. Read them with ReadFile.');
  }
  if ((part.choice('Completion Strategy') ?? 'none') !== 'none') part.differs('It does not move or delete the files.');
  part.skip('Move Destination Directory', 'Move Conflict Strategy');
  part.skip('Log level when file not found', 'Log level when permission denied');
  return passOn({ 'not.found': [], 'permission.denied': [] });
}

function putFile(part: Part): Conversion {
  const folder = part.settled(part.text('Directory'));
  if (!folder) throw new Unconvertible('It has no Directory.');
  if (folder.includes('${')) part.differs('A slash in a value of the path is escaped, and makes no folder.');
  const upstream = part.around.graph.upstream(part.processor);
  const isNamed = upstream.some(
    ({ type, properties }) => FILE_SOURCE.test(type) || properties.some(({ key }) => key === 'filename'),
  );
  const isEndless = upstream.some(({ type }) => LISTENER.test(type));
  const { name = isNamed ? undefined : 'json', settings } = formatUpstream(part);
  const replaces = part.choice('Conflict Resolution Strategy') === 'replace' && isNamed && !isEndless;
  if (!replaces) part.differs('It gathers records in numbered files, so that it overwrites none.');
  // In numbered files no name conflicts.
  if (!replaces) part.skip('Conflict Resolution Strategy');
  const file = isNamed ? '${file.name}' : `records.${name}`;
  return {
    type: 'WriteFile',
    config: {
      path: `${folderOf(part, folder)}/${file}`,
      format: name,
      ...settings,
      mode: replaces ? undefined : 'roll',
      rollEvery: isEndless ? '1m' : undefined,
    },
  };
}

export const fileConverters: Record<string, Converter> = {
  GetFile: readFiles,
  ListFile: readFiles,
  FetchFile: fetchFile,
  PutFile: putFile,
};
