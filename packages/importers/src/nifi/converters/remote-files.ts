import { type Conversion, type Converter, type Step, Unconvertible } from '../conversion.ts';
import { OUTSIDE_SERVICE } from '../model.ts';
import type { Part } from '../part.ts';
import { fetchListed, readFiles, writeFiles } from './files.ts';

const S3_TUNING = [
  ...['Communications Timeout', 'List Type', 'Listing Batch Size', 'Use Chunked Encoding', 'Use Path Style Access'],
  ...['Signer Override', 'Multipart Threshold', 'Multipart Part Size', 'Multipart Upload AgeOff Interval'],
  ...['Multipart Upload Max Age Threshold', 'Temporary Directory Multipart State'],
];
const SFTP_TUNING = [
  ...[
    'Connection Timeout',
    'Data Timeout',
    'Send Keep Alive On Timeout',
    'Use Compression',
    'Max Selects',
    'Batch Size',
  ],
  ...['Remote Poll Batch Size', 'Use Natural Ordering', 'Disable Directory Listing', 'Log Level When File Not Found'],
  // Here the server's key is always checked, and a file appears whole.
  ...['Strict Host Key Checking', 'Host Key File', 'Dot Rename', 'Temporary Filename'],
];

function s3Of(part: Part): Step['config'] {
  part.skip(...S3_TUNING);
  part.expect(undefined, 'Encryption Service');
  part.expect('none', 'Server Side Encryption');
  const holder = part.service('AWS Credentials Provider Service') ?? part;
  if (holder !== part && holder.type !== OUTSIDE_SERVICE) holder.expect(undefined, 'Assume Role ARN');
  const endpoint = part.fixed('Endpoint Override URL');
  const region = part.fixed('Region') ?? 'us-west-2';
  if (/\s/.test(region.replace(/#\{.*?\}/g, ''))) throw new Unconvertible('Its Region is chosen for each FlowFile.');
  const place = {
    ...(endpoint && { endpoint }),
    region: region === 'use-custom-region' ? part.required('Custom Region') : region,
  };
  if (holder.flag(false, 'Use Anonymous Credentials')) return { s3: { ...place, credentials: 'none' } };
  if (holder.flag(false, 'Use Default Credentials') && !endpoint) return { s3: { ...place, credentials: 'machine' } };
  return {
    s3: { ...place, accessKeyId: holder.secret('Access Key ID'), secretAccessKey: holder.secret('Secret Access Key') },
  };
}

function listS3(part: Part): Conversion {
  const prefix = part.fixed('Prefix')?.replace(/^\//, '') ?? '';
  part.expect('false', 'Use Versions');
  const delimiter = part.fixed('Delimiter');
  if (delimiter && delimiter !== '/') throw new Unconvertible('Its Delimiter is not a slash.');
  if (/[^/]$/.test(prefix)) part.differs('Its prefix is taken for a folder.');
  part.differs("${file.name} is an object's name without its folders.");
  return readFiles(part, {
    folder: `s3://${part.required('Bucket')}/${prefix}`,
    isRecursive: !delimiter,
    config: s3Of(part),
  });
}

function fetchS3(part: Part): Conversion {
  for (const name of ['Version', 'Range Start', 'Range Length']) part.expect(undefined, name);
  const [bucket, key] = [part.text('Bucket') ?? '${s3.bucket}', part.text('Object Key') ?? '${file.name}'];
  const lister = part.around.graph.upstream(part.processor).find(({ type }) => type === 'ListS3');
  const isListed =
    lister && key === '${file.name}' && ['${s3.bucket}', part.aside(lister).text('Bucket')].includes(bucket);
  // The ReadFile in the listing's place signs in.
  part.skip(
    ...S3_TUNING,
    'Region',
    'Endpoint Override URL',
    'AWS Credentials Provider Service',
    'Access Key ID',
    'Secret Access Key',
  );
  return fetchListed(part, Boolean(isListed));
}

function putS3(part: Part): Conversion {
  part.expect('flowfile_content', 'Resource Transfer Source');
  const key = part.settled(part.text('Object Key')) ?? '${file.name}';
  return writeFiles(part, {
    folder: `s3://${part.required('Bucket')}`,
    file: key.replace(/^\//, ''),
    replaces: true,
    config: s3Of(part),
  });
}

function sftpOf(part: Part, path = '.'): { folder: string; config: Step['config'] } {
  part.skip(...SFTP_TUNING);
  part.expect('direct', 'Proxy Type');
  part.expect(undefined, 'Proxy Configuration Service');
  const [host, port, keyFile] = [part.required('Hostname'), part.fixed('Port') ?? '22', part.fixed('Private Key Path')];
  const passphrase = keyFile && part.text('Private Key Passphrase');
  const sftp = {
    hostKey: part.around.references.missing(`${host.replace(/\W+/g, '_')}_host_key`),
    ...(keyFile ? { keyFile, ...(passphrase && { passphrase }) } : { password: part.secret('Password') }),
  };
  const folder = path.startsWith('/') ? path : `/~/${path.replace(/^\.(\/|$)/, '')}`;
  return {
    folder: `sftp://${part.required('Username')}@${host}${port === '22' ? '' : `:${port}`}${folder}`,
    config: { sftp },
  };
}

function readSftp(part: Part): Conversion {
  part.expect(undefined, 'Path Filter Regex');
  return readFiles(part, {
    ...sftpOf(part, part.around.references.filled(part.fixed('Remote Path') ?? '.')),
    filter: part.fixed('File Filter Regex'),
    isRecursive: part.flag(false, 'Search Recursively'),
    deletes: part.type === 'GetSFTP' ? part.flag(true, 'Delete Original') : undefined,
  });
}

function fetchSftp(part: Part): Conversion {
  const isListed = part.around.graph.upstream(part.processor).some(({ type }) => type === 'ListSFTP');
  const file = part.text('Remote File');
  // The ReadFile in the listing's place signs in.
  part.skip(...SFTP_TUNING, 'Hostname', 'Port', 'Username', 'Password', 'Private Key Path', 'Private Key Passphrase');
  return fetchListed(part, isListed && /\/\$\{file\.name\}$/.test(file ?? ''));
}

function putSftp(part: Part): Conversion {
  const path = part.around.references.filled(part.settled(part.text('Remote Path')) ?? '.');
  const replaces = /^(replace|none)$/.test(part.choice('Conflict Resolution') ?? 'none');
  part.skip('Create Directory', 'Reject Zero-Byte Files');
  return { ...writeFiles(part, { ...sftpOf(part, path), replaces }), outlets: { reject: [] } };
}

export const remoteFileConverters: Record<string, Converter> = {
  ListS3: listS3,
  FetchS3Object: fetchS3,
  PutS3Object: putS3,
  GetSFTP: readSftp,
  ListSFTP: readSftp,
  FetchSFTP: fetchSftp,
  PutSFTP: putSftp,
};
