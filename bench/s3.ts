import { createReadStream, statSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import path from 'node:path';
import type { Readable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { DeleteObjectCommand, GetObjectCommand, PutObjectCommand } from '@aws-sdk/client-s3';
import { Minio } from '../test-support/file-servers.ts';
import { measure } from './measure.ts';
import { chain, comparison, comparisonTable, fingerprintOfFile, inNewFolder, OUTPUT, race, runFlow } from './race.ts';
import type { Job } from './throughput.ts';

const SCRIPT = fileURLToPath(new URL('peers/s3.js', import.meta.url));
const INPUT = 'orders.jsonl';

/** Times reshaping the orders from one object to another in MinIO, by turns with a script, and checks that they agree. */
export function s3({ input, repeat, ...job }: Job): Promise<string> {
  return inNewFolder(job.folder, async (folder) => {
    const minio = await Minio.start();
    try {
      const [{ client }, settings, Bucket] = [minio, minio.settings(), await minio.newBucket()];
      const content = { Body: createReadStream(input), ContentLength: statSync(input).size };
      await client.send(new PutObjectCommand({ Bucket, Key: INPUT, ...content }));
      const flow = chain([
        { type: 'ReadFile', config: { path: `s3://${Bucket}/${INPUT}`, ...settings } },
        { type: 'Omit', config: { fields: ['note', 'internal_ref'] } },
        { type: 'Merge', config: { fields: { source: 'bench' } } },
        { type: 'WriteFile', config: { path: `s3://${Bucket}/${OUTPUT}`, ...settings } },
      ]);
      const script = [SCRIPT, JSON.stringify(settings.s3), Bucket, INPUT, OUTPUT];
      const outcome = {
        reset: () => client.send(new DeleteObjectCommand({ Bucket, Key: OUTPUT })),
        async fingerprint(): Promise<string> {
          const { Body } = await client.send(new GetObjectCommand({ Bucket, Key: OUTPUT }));
          await writeFile(path.join(folder, OUTPUT), Body as Readable);
          return fingerprintOfFile(path.join(folder, OUTPUT));
        },
      };
      const usages = await race('S3', repeat, [() => measure(script, folder), () => runFlow(folder, flow)], outcome);
      return comparisonTable(['Job'], [comparison(['Reshape, S3 to S3'], usages)]);
    } finally {
      await minio.stop();
    }
  });
}
