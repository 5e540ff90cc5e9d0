import { flowSchema } from '@millrace/flow';
import { builtIn } from '@millrace/processors';
import { defineProcessor, defineService, Registry, serviceId } from '@millrace/sdk';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { prepareFlow } from '../../flows/prepare.ts';
import { Deployment } from './deployment.ts';

test("a processor's services are those that its schema says, at any depth and through other services", () => {
  const ask = defineProcessor({
    type: 'Ask',
    summary: '',
    effects: 'none',
    config: z.strictObject({ field: z.string(), tries: z.array(z.strictObject({ from: serviceId('rates') })) }),
    onRecord() {},
  });
  const rates = defineService({
    type: 'Rates',
    summary: '',
    provides: 'rates',
    config: z.strictObject({ fallback: serviceId('rates').optional() }),
    start: () => ({}),
  });
  const registry = new Registry([...builtIn.processors.values(), ask], [rates]);
  const flow = flowSchema.parse({
    millrace: 1,
    services: {
      bank: { type: 'Rates', config: { fallback: 'table' } },
      table: { type: 'Rates' },
      price: { type: 'Rates' },
    },
    processors: { ask: { type: 'Ask', config: { field: 'price', tries: [{ from: 'bank' }] } } },
  });
  const deployment = new Deployment(prepareFlow({ file: 'flow.json', flow, registry }), 1, registry);
  expect(deployment.servicesOf('ask')).toEqual(['bank', 'table']);
});
