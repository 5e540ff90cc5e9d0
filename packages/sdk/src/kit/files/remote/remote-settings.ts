import { z } from 'zod';
import { filePath, isUrl, secret, setting } from '../../../index.ts';
import { accountOf, addressOf, isRemote } from './addresses.ts';

const secretSetting = (title: string, description: string, advanced = false) =>
  setting(secret().min(1).optional(), title, description, { widget: 'secret', ...(advanced && { advanced }) });

const s3 = z.strictObject({
  endpoint: setting(
    z
      .url({ protocol: /^https?$/, error: 'Give a URL such as https://minio.example.com:9000.', abort: true })
      .refine((url) => !/[@?#]/.test(url), 'Give only the server. Its keys have settings of their own.')
      .optional(),
    'Endpoint',
    "The URL of a store other than Amazon's.",
    { placeholder: 'Amazon S3' },
  ),
  region: setting(
    z
      .string()
      .regex(/^[a-z\d]+(-[a-z\d]+)*$/i, 'Give a region such as eu-west-1.')
      .optional(),
    'Region',
    "The bucket's region.",
    { placeholder: 'us-east-1' },
  ),
  credentials: setting(
    z.enum(['keys', 'machine', 'none']).default('keys'),
    'Credentials',
    "The machine's own are its AWS variables, profile or role.",
    { labels: { keys: 'The keys below', machine: "This machine's own", none: 'None: the bucket is public' } },
  ),
  accessKeyId: setting(z.string().trim().min(1).optional(), 'Access key ID', 'The public half of the key.', {
    showWhen: { credentials: ['keys'] },
  }),
  secretAccessKey: secretSetting('Secret access key', 'The secret half of the key.').meta({
    showWhen: { credentials: ['keys'] },
  }),
  sessionToken: secretSetting('Session token', 'It comes with temporary keys.', true),
});

const sftp = z.strictObject({
  hostKey: setting(
    z
      .string()
      .trim()
      .regex(/^SHA256:[A-Za-z\d+/]{43}$/, 'Give the fingerprint as ssh-keygen -l prints it: SHA256: and 43 characters.')
      .optional(),
    'Host key',
    "The fingerprint of the server's key. Nothing is sent to a server with another. Test connection shows it.",
    { placeholder: 'SHA256:...' },
  ),
  password: secretSetting('Password', "The user's password."),
  keyFile: setting(filePath().optional(), 'Key file', "A file with the user's private key.", { widget: 'filePath' }),
  privateKey: secretSetting('Private key', 'The text of the key, in place of a file.', true),
  passphrase: secretSetting('Key passphrase', 'Needed if the key is encrypted.', true),
});

export const remoteSettings = {
  s3: setting(s3.optional(), 'S3', 'How to reach the store of an s3:// path.', {
    showFor: { setting: 'path', startsWith: 's3://' },
  }),
  sftp: setting(sftp.optional(), 'SFTP', 'How to sign in to the server of an sftp:// path.', {
    showFor: { setting: 'path', startsWith: 'sftp://' },
  }),
};

export type S3Settings = z.infer<typeof s3>;
export type SftpSettings = z.infer<typeof sftp>;
export type RemoteSettings = { s3?: S3Settings | undefined; sftp?: SftpSettings | undefined };

export type Refusal = [setting: string[], message: string];

/** What is wrong with a path that may be on a server. */
export function addressProblem(file: string): string | undefined {
  if (!isRemote(file)) {
    const advice = 'Copy or mount the file, or use HttpFetch for http and https.';
    const isOther = isUrl(file.replace(/\$\{[^}]*\}(?=[^/]*:\/\/)/g, 'any'));
    return isOther ? `This is a URL, and only s3:// and sftp:// work here. ${advice}` : undefined;
  }
  const { scheme, authority } = addressOf(file);
  // Records must not choose where credentials and other records are sent.
  if (authority.includes('${')) return 'A record cannot choose the bucket or server. Use ${...} only after it.';
  if (scheme === 's3') return /^\w[\w.-]+\w$/.test(authority) ? undefined : 'Write it like s3://bucket/folder/a.csv.';
  if (/:.*@/.test(authority)) return 'Records carry their path, so it cannot hold a password. Set sftp.password.';
  return accountOf(file) ? undefined : 'Write it like sftp://user@host/folder/a.csv or sftp://user@host:2222/a.csv.';
}

function s3Problem({
  credentials,
  endpoint,
  accessKeyId,
  secretAccessKey,
}: Partial<S3Settings> = {}): Refusal | undefined {
  if (credentials === 'machine' && endpoint) {
    const advice = 'Give keys, or set AWS_ENDPOINT_URL on the machine.';
    return [['s3', 'endpoint'], `The machine's credentials go only to the store that the machine names. ${advice}`];
  }
  if (credentials === 'machine' || credentials === 'none')
    return accessKeyId ? [['s3', 'accessKeyId'], 'It applies only if credentials is "keys".'] : undefined;
  if (accessKeyId && secretAccessKey) return undefined;
  const advice = 'Give accessKeyId and secretAccessKey, or set credentials to "machine" or "none".';
  return [['s3', accessKeyId ? 'secretAccessKey' : 'accessKeyId'], `An s3:// path needs credentials. ${advice}`];
}

function sftpProblem({ password, keyFile, privateKey }: SftpSettings = {}): Refusal | undefined {
  if (keyFile && privateKey) return [['sftp', 'privateKey'], 'Give either this or keyFile.'];
  if (password || keyFile || privateKey) return undefined;
  return [['sftp', 'password'], 'An sftp:// path needs a password, a keyFile or a privateKey.'];
}

/** What keeps these settings from reaching a path. Those for other kinds of path may stay, as a parameter may choose. */
export function remoteProblem(file: string, settings: RemoteSettings): Refusal | undefined {
  const problem = addressProblem(file);
  if (problem) return [['path'], problem];
  if (!isRemote(file)) return undefined;
  return addressOf(file).scheme === 's3' ? s3Problem(settings.s3) : sftpProblem(settings.sftp);
}
