import type { Value } from '@millrace/records';
import { ObjectId } from 'mongodb';
import { areSame } from './compare.ts';
import { driverValue, fieldValue, nameOf } from './from-bson.ts';
import { FIRST, nextField, TYPE, valueStart } from './layout.ts';
import { toBson } from './to-bson.ts';

/** A field in the bytes of a document. It can be a value in a command. */
export class Field {
  constructor(
    readonly bytes: Buffer,
    readonly at: number,
  ) {}

  get type(): number {
    return this.bytes[this.at] as number;
  }

  get isList(): boolean {
    return this.type === TYPE.array;
  }

  get isContainer(): boolean {
    return this.isList || this.type === TYPE.object;
  }

  get name(): string {
    return nameOf(this.bytes, this.at);
  }

  get value(): Value {
    return fieldValue(this.bytes, this.at);
  }

  /** The driver calls this as it writes a command. */
  toBSON(): unknown {
    const { bytes, at, type } = this;
    if (type === TYPE.string || type === TYPE.int) return this.value;
    if (this.isContainer || type === TYPE.double) return toBson(this.value);
    const content = bytes.subarray(valueStart(bytes, at), nextField(bytes, at));
    return type === TYPE.objectId ? new ObjectId(content) : driverValue(type, content);
  }

  /** The name of its object's first member. */
  get firstName(): string | undefined {
    const first = valueStart(this.bytes, this.at) + FIRST;
    return this.type === TYPE.object && this.bytes[first] ? nameOf(this.bytes, first) : undefined;
  }

  /** Whether the two have the same name, type and value, byte for byte. */
  equals({ bytes, at }: Field): boolean {
    return areSame(this.bytes, this.at, bytes, at, nextField(this.bytes, this.at) - this.at);
  }
}
