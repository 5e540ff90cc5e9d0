import { UNIT } from '@millrace/flow';
import type { JsonObject } from '@millrace/records';
import { type Chain, type Converter, type Outlet, PRESET } from './chain.ts';

const DEFAULT_URI = 'mongodb://localhost/sugarcube';
const WITHOUT_INTERNAL = { _id: 0, [UNIT.stray]: 0 };

function collection(chain: Chain, name = 'units', option = 'uri'): JsonObject {
  const uri = chain.options.text(`mongodb.${option}`) ?? DEFAULT_URI;
  if (!/^[^/]+\/\/.*\/[^/?@]+(\?|$)/.test(uri)) {
    chain.draft.report(
      'manual',
      `mongodb.${option}`,
      'It names no database, so the flow would use "millrace". Add yours to the URI.',
    );
  }
  return { uri: chain.parameter(`mongodb_${option}`, uri, 'The MongoDB server and database.'), collection: name };
}

/** Swaps the ids in a field for the stored units. */
function embedUnits(chain: Chain, input: Outlet, field: string): Outlet {
  const config = { ...collection(chain), projection: WITHOUT_INTERNAL };
  const service = chain.draft.addService({ type: 'MongoDBLookupService', name: 'Stored units', config });
  return chain.after([input], 'LookupRecord', 'Embed the units', {
    service,
    keys: { [UNIT.idHash]: field },
    result: 'replace',
  });
}

const combining =
  (type: string, name: string): Converter =>
  (chain) => {
    chain.step(type, name, { ...collection(chain), ...PRESET });
    chain.refill();
  };

export const MONGODB: Record<string, Converter> = {
  mongodb_store(chain) {
    chain.step('MongoStore', 'Store the units', { ...collection(chain), ...PRESET });
  },

  mongodb_complement(chain) {
    chain.differs(
      'It merges the stored unit in, so fields that only the fresh unit has are kept. Sugarcube lost them.',
    );
    combining('MongoComplement', 'Complement from the database')(chain);
  },

  mongodb_supplement: combining('MongoSupplement', 'Supplement from the database'),

  mongodb_fetch_units(chain) {
    const from = collection(chain, 'units', chain.options.text('mongodb.from_uri') ? 'from_uri' : 'uri');
    chain.add(chain.after([chain.queriesOf('mongodb_unit')], 'MongoFetch', 'Fetch the units', { ...from, ...PRESET }));
  },

  mongodb_query_units(chain) {
    const settings = { ...collection(chain), projection: WITHOUT_INTERNAL };
    const found = chain.after([chain.queriesOf('mongodb_query_units')], 'MongoQuery', 'Query the units', settings);
    // Of the copies that Sugarcube stored under one id, it kept only the first up to date.
    chain.add(chain.after([found], 'Unite', 'Each unit once', { ...PRESET, wins: 'first' }), { areDistinct: true });
  },

  mongodb_fetch_relations(chain) {
    const settings = { ...collection(chain, 'relations'), ...PRESET };
    const found = chain.after([chain.queriesOf('mongodb_relation')], 'MongoFetch', 'Fetch the relations', settings);
    chain.add(chain.options.isOn('mongodb.embed_units', true) ? embedUnits(chain, found, 'units') : found);
  },

  mongodb_fetch_revisions(chain) {
    chain.differs(
      'The revisions of each unit stay a record of their own, with no id hash. Sugarcube gave them all one hash.',
    );
    const settings = { ...collection(chain, 'revisions'), key: 'unit' };
    const found = chain.after([chain.queriesOf('mongodb_unit')], 'MongoFetch', 'Fetch the revisions', settings);
    const plain = chain.after([found], 'Omit', "Drop the database's id", { fields: ['_id'] });
    chain.add(embedUnits(chain, plain, 'unit'), { areDistinct: true });
  },
};
