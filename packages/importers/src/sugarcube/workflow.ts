import { UNIT } from '@millrace/flow';
import { type Converter, literal, PRESET } from './chain.ts';

const NO_FIELDS = 'It names no fields, so it changes nothing and needs no processor.';
const KEEPS_ID = `${UNIT.idHash} is always kept, so that different units cannot become one.`;

export const WORKFLOW: Record<string, Converter> = {
  workflow_merge(chain) {
    chain.step('Merge', 'Merge the given fields', { queryType: 'workflow_merge' });
    chain.refill();
  },

  workflow_merge_query(chain) {
    const fields = literal(chain.options.fields('workflow.merge_query_fields'));
    const overwrite = chain.options.isOn('workflow.overwrite_query_merge') || undefined;
    if (fields.length === 0) return chain.draft.report('converted', chain.plugin, NO_FIELDS);
    chain.step('MergeQuery', 'Copy fields of the query', { fields, overwrite, ...PRESET });
    if (fields.some((field) => field.startsWith('_sc_'))) chain.refill();
  },

  workflow_omit(chain) {
    const given = chain.options.fields('workflow.omit_fields');
    if (given.includes(UNIT.idHash)) chain.differs(KEEPS_ID);
    const fields = literal(given.filter((field) => field !== UNIT.idHash));
    if (fields.length === 0) return chain.draft.report('converted', chain.plugin, NO_FIELDS);
    chain.step('Omit', 'Omit fields', { fields });
    chain.refill();
  },

  workflow_pick(chain) {
    const given = chain.options.fields('workflow.pick_fields');
    if (given.length === 0) return chain.draft.report('converted', chain.plugin, NO_FIELDS);
    if (!given.includes(UNIT.idHash)) chain.differs(KEEPS_ID);
    chain.step('Pick', 'Pick fields', { fields: literal([...new Set([UNIT.idHash, ...given])]) });
    chain.refill();
  },

  workflow_multiplex(chain) {
    if (chain.multiplex) {
      const why = 'It is inside another workflow_multiplex. Remove one, or end the first with workflow_multiplex_end.';
      chain.units = [chain.place([chain.queries], chain.draft.placeholder(chain.plugin, chain.plugin, {}, why))];
      return;
    }
    const continueOnError = chain.options.isOn('workflow.multiplex_continue_on_error') || undefined;
    const size = chain.options.count('workflow.multiplex_size');
    chain.differs(
      continueOnError
        ? 'The records of a failed batch are held for a retry, and the run reports failure.'
        : 'A failed batch also stops what follows workflow_multiplex_end, and the run reports failure.',
    );
    const settings = { size, continueOnError, inEveryBatch: ['sheets_query'] };
    chain.queries = chain.after([chain.queriesAfterUnits()], 'Multiplex', 'A batch at a time', settings);
    chain.multiplex = chain.queries.id;
    chain.units = [];
  },

  workflow_multiplex_end(chain) {
    if (!chain.multiplex)
      return chain.draft.report(
        'converted',
        chain.plugin,
        'No workflow_multiplex is before it, so it changes nothing.',
      );
    const continueOnError = chain.options.isOn('workflow.multiplex_continue_on_error') || undefined;
    const inputs = chain.leadsToUnits(chain.multiplex) ? chain.units : [...chain.units, chain.queries];
    const { id } = chain.after(inputs, 'MultiplexEnd', 'After the last batch', { continueOnError, emit: 'both' });
    chain.queries = { id, relationship: 'queries' };
    chain.multiplexEnd = id;
    chain.multiplex = undefined;
    chain.units = [];
  },
};
