// Single values in Avro's binary encoding, as messages carry them.
export { AvroDecoder } from './decoder.ts';
export { AvroEncoder } from './encoder.ts';
export { parseSchema, type Schema } from './schema.ts';
