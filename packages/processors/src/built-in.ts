import { Registry } from '@millrace/sdk';
import { collect } from './collect/collect.ts';
import { crawlProcessors } from './crawl/index.ts';
import { deduplicate } from './deduplicate/deduplicate.ts';
import { elasticProcessors } from './elastic/index.ts';
import { extractProcessors } from './extract/index.ts';
import { filesProcessors } from './files/index.ts';
import { httpProcessors } from './http/index.ts';
import { jolt } from './jolt/jolt.ts';
import { kafkaProcessors } from './kafka/index.ts';
import { ldesProcessors } from './ldes/index.ts';
import { lookupProcessors, lookupServices } from './lookup/index.ts';
import { mongoProcessors, mongoServices } from './mongo/index.ts';
import { mqttProcessors } from './mqtt/index.ts';
import { queryProcessors } from './queries/index.ts';
import { relationalProcessors } from './relational/index.ts';
import { route } from './route/route.ts';
import { script } from './script/script.ts';
import { sqlProcessors, sqlServices } from './sql/index.ts';
import { subFlowProcessors } from './sub-flow/index.ts';
import { throttle } from './throttle/throttle.ts';
import { transformProcessors } from './transform/index.ts';
import { unitProcessors } from './units/index.ts';
import { validateRecord } from './validate/validate-record.ts';

export const builtIn = new Registry(
  [
    ...filesProcessors,
    ...transformProcessors,
    ...extractProcessors,
    jolt,
    collect,
    ...relationalProcessors,
    route,
    throttle,
    script,
    deduplicate,
    validateRecord,
    ...queryProcessors,
    ...unitProcessors,
    ...subFlowProcessors,
    ...lookupProcessors,
    ...mongoProcessors,
    ...sqlProcessors,
    ...elasticProcessors,
    ...kafkaProcessors,
    ...mqttProcessors,
    ...httpProcessors,
    ...crawlProcessors,
    ...ldesProcessors,
  ],
  [...mongoServices, ...sqlServices, ...lookupServices],
);
