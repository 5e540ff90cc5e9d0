import { writeFileSync } from 'node:fs';
import { flowFileSchema } from '@millrace/flow';
import { builtIn } from '@millrace/processors';
import { stringify } from '@millrace/records';

const file = new URL('../docs/flow.schema.json', import.meta.url);
writeFileSync(file, `${stringify(flowFileSchema(builtIn.catalogue()), '  ')}\n`);
