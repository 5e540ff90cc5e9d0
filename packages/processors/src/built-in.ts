import { filesProcessors } from './files/index.ts';
import { lookupProcessors, lookupServices } from './lookup/index.ts';
import { mongoProcessors, mongoServices } from './mongo/index.ts';
import { Registry } from './registry.ts';
import { transformProcessors } from './transform/index.ts';

export const builtIn = new Registry(
  [...filesProcessors, ...transformProcessors, ...lookupProcessors, ...mongoProcessors],
  [...mongoServices, ...lookupServices],
);
