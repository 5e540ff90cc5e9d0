import { S3Client, type S3ClientConfig, type S3ServiceException } from '@aws-sdk/client-s3';
import { Fault } from '../../../../index.ts';
import { errorCode, fileExists, type Verb } from '../../file-fault.ts';
import { inputChanged } from '../../read/change-guard.ts';
import { addressOf } from '../addresses.ts';
import type { S3Settings } from '../remote-settings.ts';

const BAD_KEYS = /^(InvalidAccessKeyId|SignatureDoesNotMatch|ExpiredToken|InvalidToken\w*|CredentialsProviderError)$/;
const OTHER_REGION = /^(PermanentRedirect|AuthorizationHeaderMalformed|IllegalLocationConstraintException)$/;
const TRY_AGAIN = /^(RequestTimeout|TimeoutError|NoSuchUpload|ConditionalRequestConflict|OperationAborted)$/;
const NETWORK = /^E(CONN\w+|PIPE|TIMEDOUT|NOTFOUND|AI_AGAIN|(HOST|NET)(UNREACH|DOWN))$|^ERR_STREAM_PREMATURE_CLOSE$/;

export function placeOf(file: string): { Bucket: string; Key: string } {
  const { authority, key } = addressOf(file);
  return { Bucket: authority, Key: key };
}

export const statusOf = (error: unknown): number | undefined =>
  (error as Partial<S3ServiceException>).$metadata?.httpStatusCode;

function credentialsOf({ credentials, accessKeyId = '', secretAccessKey = '', sessionToken }: Partial<S3Settings>) {
  if (credentials === 'machine') return {};
  // Given any, the library looks for none on the machine.
  const given: S3ClientConfig = {
    credentials: { accessKeyId, secretAccessKey, sessionToken },
    ignoreConfiguredEndpointUrls: true,
    defaultsMode: 'standard',
  };
  return credentials === 'none'
    ? ({ ...given, signer: { sign: async (request) => request } } satisfies S3ClientConfig)
    : given;
}

export function s3Client(settings: Partial<S3Settings>): S3Client {
  const { endpoint, credentials } = settings;
  // It would warn of its later versions, which a user of this package cannot choose.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
  const machine = credentials === 'machine' ? process.env : {};
  return new S3Client({
    ...credentialsOf(settings),
    endpoint,
    region: settings.region ?? machine.AWS_REGION ?? 'us-east-1',
    followRegionRedirects: true,
    forcePathStyle: Boolean(endpoint ?? machine.AWS_ENDPOINT_URL),
    // Many stores refuse the newer checksums, and the signature covers the content anyway.
    requestChecksumCalculation: 'WHEN_REQUIRED',
    responseChecksumValidation: 'WHEN_REQUIRED',
    // Asking first would cost each part a connection of its own.
    expectContinueHeader: false,
    requestHandler: { connectionTimeout: 10_000, socketTimeout: 60_000 },
  });
}

export function s3Fault(error: unknown, verb: Verb, file: string): unknown {
  if (!(error instanceof Error) || error instanceof Fault || error.name === 'AbortError') return error;
  const { name } = error;
  const status = statusOf(error) ?? 0;
  const said = (error.message || errorCode(error) || name).split('\n')[0]?.replace(/\.$/, '');
  const fault = (code: string, why: string, passing = false): Fault =>
    new Fault(code, `Cannot ${verb} ${file}: ${why}.`, { passing, cause: error });
  if (name === 'NoSuchBucket')
    return fault('remote_no_bucket', 'there is no such bucket. Check its name, or create it');
  if (name === 'NoSuchKey') return fault('file_not_found', 'it does not exist. Check the path');
  if (BAD_KEYS.test(name)) return fault('remote_sign_in', `signing in failed (${said}). Check the credentials`);
  if (OTHER_REGION.test(name)) return fault('remote_region', `${said}. Set s3.region to the bucket's region`);
  if (status === 412) return verb === 'write' ? fileExists(file) : inputChanged(file, 'was replaced');
  // An answer to HEAD has no words, and a folder that cannot be listed must not count as empty.
  if (status === 403 && name !== 'InvalidObjectState')
    return fault(verb === 'list' ? 'remote_access_denied' : 'file_access_denied', `access is denied (${said})`);
  if (
    (status >= 500 && status !== 501) ||
    status === 429 ||
    TRY_AGAIN.test(name) ||
    NETWORK.test(`${errorCode(error)}`)
  )
    return fault('remote_unreachable', `the store is not available (${said})`, true);
  // Node's own errors are those of the draft.
  if (status === 0 && 'path' in error) return error;
  const isStore = status > 0 && !error.message.includes('Deserialization');
  return isStore ? fault('file_error', said ?? name) : fault('remote_error', `${said}. Check s3.endpoint`);
}
