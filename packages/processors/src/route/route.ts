import { PathError } from '@millrace/records';
import { compileCondition } from '@millrace/records/languages';
import { compiledEntries, defineProcessor, failingAs, setting } from '@millrace/sdk';
import { z } from 'zod';

const TAKEN = ['', 'unmatched', 'failure'];

const routes = compiledEntries(
  (name, given) => {
    if (typeof given === 'string') return { name, condition: compileCondition(given) };
    throw new PathError('Write the condition as text, such as "/total > 100"', 1);
  },
  { value: { type: 'string', title: 'Condition', widget: 'expression', yields: 'condition' } },
).superRefine((entries, context) => {
  if (entries.length === 0) context.addIssue('Add at least one route.');
  for (const { name } of entries.filter((it) => TAKEN.includes(it.name))) {
    context.addIssue({ code: 'custom', path: [name], message: `A route cannot be called "${name}". Rename it.` });
  }
});

export const route = defineProcessor({
  type: 'Route',
  category: 'route',
  form: 'step',
  effects: 'none',
  icon: 'signpost',
  summary: 'Sends each record along the routes whose conditions it meets.',
  description:
    "Each route is a relationship. Its condition is a RecordPath, such as `/country = 'BE'`, or an expression, such " +
    'as `${total:gt(100):and(${paid})}`. A record is not changed. One that meets several conditions goes to each of ' +
    'those routes, but only once along a connection that carries more than one of them. If a condition cannot be ' +
    'evaluated, the record goes to `failure` and nowhere else.',
  keywords: ['filter', 'if', 'switch', 'branch', 'condition', 'where', 'RouteOnAttribute'],
  keySettings: ['routes'],
  config: z.strictObject({
    routes: setting(routes, 'Routes', 'A name, and a condition such as /total > 100 or ${total:gt(100)}.', {
      keyTitle: 'Route',
    }),
    match: setting(z.enum(['each', 'first']).default('each'), 'Send to', 'Routes are tried from top to bottom.', {
      labels: { each: 'Each that matches', first: 'The first only' },
    }),
  }),
  relationships: {
    unmatched: 'Records that meet no condition.',
    failure: 'A condition could not be evaluated.',
  },
  relationshipsFrom: 'routes',
  examples: [
    {
      title: 'A copy to each route that matches',
      config: { routes: { large: '/total > 100', abroad: "${country:equals('BE'):not()}" } },
      input: [
        { total: 250, country: 'FR' },
        { total: 20, country: 'BE' },
      ],
      output: {
        large: [{ total: 250, country: 'FR' }],
        abroad: [{ total: 250, country: 'FR' }],
        unmatched: [{ total: 20, country: 'BE' }],
      },
    },
    {
      title: 'Sort into bands',
      config: { routes: { heavy: '/kg >= 20', medium: '/kg >= 2' }, match: 'first' },
      input: [{ kg: 31 }, { kg: 4.5 }, { kg: 0.2 }],
      output: { heavy: [{ kg: 31 }], medium: [{ kg: 4.5 }], unmatched: [{ kg: 0.2 }] },
    },
  ],
  reads: (config) => config.routes.flatMap(({ condition }) => condition.reads),
  onRecord(record, { routes, match }) {
    let isRouted = false;
    for (const { name, condition } of routes) {
      try {
        if (!record.test(condition)) continue;
      } catch (error) {
        throw failingAs(`Route "${name}"`, error);
      }
      if (isRouted) record.copy(name);
      else record.route(name);
      isRouted = true;
      if (match === 'first') return;
    }
    if (!isRouted) record.route('unmatched');
  },
});
