import { type FieldPath, formatPath, getIn, PathError, parsePath, type Value } from '@millrace/records';
import { type Context, Fault } from '@millrace/sdk';
import { keyId } from '@millrace/sdk/kit/keys/keys';
import type { LookupTable } from '@millrace/sdk/kit/lookup/cached-lookup';
import { Connection } from '@millrace/sdk/kit/mongo/connection';
import { isPlainName, UNQUERYABLE } from '@millrace/sdk/kit/mongo/settings';
import type { StoredDocument } from '../bson/index.ts';
import { KeyFinder } from '../client/key-finder.ts';
import type { LookupConfig } from '../mongo-lookup-service.ts';

function storedPathOf(field: string): FieldPath {
  let reason = UNQUERYABLE;
  try {
    const path = parsePath(field);
    if (path.every(isPlainName)) return path;
  } catch (error) {
    if (!(error instanceof PathError)) throw error;
    reason = `${error.message}.`;
  }
  throw new Fault('key_field_invalid', `The lookup key "${field}" cannot be used. ${reason}`);
}

export function lookupTable(config: LookupConfig, context: Context): LookupTable {
  const { lookupValueField: path, projection } = config;
  const connection = new Connection(config, context);
  const only = path && isPlainName(path[0]) ? [path[0]] : undefined;
  const resultOf = (stored: StoredDocument): Value | undefined => {
    if (!path) return stored.document;
    const result = getIn(stored.get(path[0]), path, 1);
    if (result === undefined) {
      const message = `A matching document in ${connection.namespace} has no ${formatPath(path)}, so its key counts as unmatched. If none has, check the Lookup Value Field.`;
      connection.warnOnce('value_field_missing', message);
    }
    return result;
  };
  return {
    resource: connection.resource,
    by(fields) {
      const finder = new KeyFinder(connection, fields.map(storedPathOf), { only, projection });
      return async (keys) => {
        const facts = await connection.facts();
        connection.warnIfMissing(facts);
        connection.warnIfUnindexed(facts, finder.fields);
        const found = await finder.find(keys, facts.collation);
        return keys.flatMap((key) => {
          const match = found.get(keyId(key));
          return match ? { key, result: resultOf(match.stored), several: match.several } : [];
        });
      };
    },
    close: () => connection.close(),
  };
}
