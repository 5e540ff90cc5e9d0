// NiFi changes a FlowFile's format or compression on its way. Here only sources and sinks have those.
import { type Conversion, type Converter, ITS_INPUT, passOn, Unconvertible } from '../conversion.ts';
import { LEAVES_CONTENT } from '../grain.ts';
import type { Part } from '../part.ts';

const READS_FILES = /^(GetFile|GetSFTP|Fetch(File|SFTP|S3Object))$/;
const WRITES_FILES = /^Put(File|SFTP|S3Object)$/;

function checkComesFromFiles({ around, processor }: Part): void {
  if (!around.graph.upstream(processor).every(({ type }) => READS_FILES.test(type) || LEAVES_CONTENT.test(type)))
    throw new Unconvertible('Only a file is unpacked, by the ReadFile that reads it.');
}

function compress(part: Part): Conversion {
  const isPacking = (part.choice('Mode') ?? 'compress') === 'compress';
  const format = part.choice('Compression Format') ?? 'use mime.type attribute';
  if (format !== 'gzip' && (isPacking || !format.startsWith('use mime')))
    throw new Unconvertible('Of the formats of compression, Millrace has gzip.');
  part.skip('Compression Level');
  if (!part.flag(false, 'Update Filename'))
    part.differs('A file has .gz at the end of its name if it is compressed, and only then.');
  if (!isPacking) {
    checkComesFromFiles(part);
    part.differs('ReadFile unpacks gzip itself, and takes a file that is not compressed as it is.');
    return { type: 'UpdateAttribute', config: { set: { 'file.name': "${file.name:replaceFirst('\\.gz$', '')}" } } };
  }
  const { graph } = part.around;
  const takers = graph.arrivals(part.processor, 'success').flatMap(({ to }) => [to, ...graph.downstream(to)]);
  if (!takers.every(({ type }) => WRITES_FILES.test(type) || LEAVES_CONTENT.test(type)))
    throw new Unconvertible('Only a file is compressed, by the WriteFile that writes it.');
  return passOn();
}

function unpack(part: Part): Conversion {
  if (!/^(zip|use mime)/.test(part.choice('Packaging Format') ?? 'use mime'))
    throw new Unconvertible('Of the kinds of archive, Millrace reads zip.');
  part.expect('.*', 'File Filter');
  part.expect(undefined, 'Password');
  checkComesFromFiles(part);
  part.differs('ReadFile unpacks a file whose name ends in .zip itself.');
  return passOn({ original: [] });
}

/** The sink behind it takes the format from it. */
function recode(part: Part): Conversion {
  part.skip('JSON container options', 'Wrap Single Record', 'Compression type');
  return passOn({ incompatible: [], original: ITS_INPUT });
}

export const packingConverters: Record<string, Converter> = {
  CompressContent: compress,
  UnpackContent: unpack,
  ConvertAvroToJSON: recode,
  ConvertJSONToAvro: recode,
  ConvertAvroToParquet: recode,
};
