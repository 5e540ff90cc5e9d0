// What an expert would write by hand with the same library: it reshapes the object as it streams in, and uploads parts
// meanwhile, several at once. It has no durability and no history.
import {
  CompleteMultipartUploadCommand,
  CreateMultipartUploadCommand,
  GetObjectCommand,
  S3Client,
  UploadPartCommand,
} from '@aws-sdk/client-s3';

const [settings, Bucket, input, output] = process.argv.slice(2);
const { endpoint, region, ...credentials } = JSON.parse(settings);
const PART_BYTES = 8 * 2 ** 20;
const PARTS_AT_ONCE = 4;

const client = new S3Client({
  endpoint,
  region,
  credentials,
  forcePathStyle: true,
  requestChecksumCalculation: 'WHEN_REQUIRED',
  responseChecksumValidation: 'WHEN_REQUIRED',
  expectContinueHeader: false,
});
const { Body } = await client.send(new GetObjectCommand({ Bucket, Key: input }));
const { UploadId } = await client.send(new CreateMultipartUploadCommand({ Bucket, Key: output }));
const target = { Bucket, Key: output, UploadId };
const parts = [];
let part = Buffer.allocUnsafe(2 * PART_BYTES);
let filled = 0;

async function sendPart() {
  const PartNumber = parts.length + 1;
  const sent = client.send(new UploadPartCommand({ ...target, PartNumber, Body: part.subarray(0, filled) }));
  parts.push(sent.then(({ ETag }) => ({ PartNumber, ETag })));
  [part, filled] = [Buffer.allocUnsafe(2 * PART_BYTES), 0];
  await parts.at(-PARTS_AT_ONCE);
}

let rest = '';
for await (const text of Body.setEncoding('utf8')) {
  const lines = (rest + text).split('\n');
  rest = lines.pop();
  let reshaped = '';
  for (const line of lines) {
    const { note, internal_ref, ...record } = JSON.parse(line);
    record.source = 'bench';
    reshaped += `${JSON.stringify(record)}\n`;
  }
  filled += part.write(reshaped, filled);
  if (filled >= PART_BYTES) await sendPart();
}
if (filled > 0) await sendPart();
await client.send(
  new CompleteMultipartUploadCommand({ ...target, MultipartUpload: { Parts: await Promise.all(parts) } }),
);
client.destroy();
