import type { Attributes } from './parse.ts';

const SCHEMA_INSTANCE = /^http:\/\/www\.w3\.org\/(2001|1999|2000\/10)\/XMLSchema-instance$/;
const HINTS = ['nil', 'schemaLocation', 'noNamespaceSchemaLocation'];

/** Gives `nil` and the schema hints their usual prefix, `xsi`, whichever one a document has bound to their namespace. */
export class SchemaPrefixes {
  /** The declarations in force that bind that namespace or hide such a binding, the outermost first. */
  private readonly bindings: { prefix: string; depth: number; isSchema: boolean }[] = [];

  open(attributes: Attributes, depth: number): void {
    const { bindings } = this;
    for (const name in attributes) {
      if (name[0] !== 'x' || !name.startsWith('xmlns:') || name === 'xmlns:xsi') continue;
      const prefix = name.slice('xmlns:'.length);
      const isSchema = SCHEMA_INSTANCE.test(attributes[name] as string);
      if (isSchema || bindings.some((it) => it.prefix === prefix)) bindings.push({ prefix, depth, isSchema });
    }
    for (const { prefix } of bindings) {
      for (const hint of HINTS) {
        const value = attributes[`${prefix}:${hint}`];
        if (value === undefined || !bindings.findLast((it) => it.prefix === prefix)?.isSchema) continue;
        delete attributes[`${prefix}:${hint}`];
        attributes[`xsi:${hint}`] = value;
      }
    }
  }

  close(depth: number): void {
    while (this.bindings.length > 0 && this.bindings.at(-1)?.depth === depth) this.bindings.pop();
  }
}
