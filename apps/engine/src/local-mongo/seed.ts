import { createReadStream, existsSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { toBson } from '@millrace/processors/bson';
import { isObject, parseValue } from '@millrace/records';
import { Fault } from '@millrace/sdk';
import { type Db, type Document, MongoClient } from 'mongodb';

const SEED_NAME = /^([^.]+)\.(.+)\.jsonl$/;
const BATCH_SIZE = 1000;

async function* batchesOf(file: string): AsyncIterable<Document[]> {
  let documents: Document[] = [];
  let number = 0;
  for await (const line of createInterface({ input: createReadStream(file), crlfDelay: Infinity })) {
    number++;
    if (line.trim() === '') continue;
    try {
      const value = parseValue(line.trim());
      if (!isObject(value)) throw new Error('It is not an object.');
      documents.push(toBson(value) as Document);
    } catch (error) {
      throw new Error(`line ${number}: ${(error as Error).message}`);
    }
    if (documents.length < BATCH_SIZE) continue;
    yield documents;
    documents = [];
  }
  if (documents.length > 0) yield documents;
}

/** Fills a collection under another name and renames it, so that it appears whole or not at all. */
async function load(db: Db, name: string, file: string): Promise<void> {
  const partialName = `${name}.millrace-partial`;
  await db.dropCollection(partialName).catch(() => {});
  const partial = await db.createCollection(partialName);
  try {
    for await (const documents of batchesOf(file)) await partial.insertMany(documents, { forceServerObjectId: true });
    const indexFile = file.replace(/\.jsonl$/, '.indexes.json');
    const indexes = existsSync(indexFile) ? JSON.parse(await readFile(indexFile, 'utf8')) : [];
    if (indexes.length > 0) await partial.createIndexes(indexes);
    await partial.rename(name);
  } catch (error) {
    await partial.drop();
    throw error;
  }
}

export async function loadSeeds(uri: string, folder: string, inform: (message: string) => void): Promise<void> {
  const client = new MongoClient(uri);
  try {
    for (const entry of (await readdir(folder)).sort()) {
      const [, database, name] = SEED_NAME.exec(entry) ?? [];
      if (!database || !name) continue;
      const db = client.db(database);
      if ((await db.listCollections({ name }, { nameOnly: true }).toArray()).length > 0) continue;
      const file = path.join(folder, entry);
      await load(db, name, file).catch((error) => {
        throw new Fault('seed_invalid', `${file} was not loaded: ${error.message}`, { cause: error });
      });
      inform(`Loaded ${database}.${name} into the local MongoDB from ${file}.`);
    }
  } finally {
    await client.close();
  }
}
