// Installs the programs that the tests need, unless they are there.
import { findMongod } from '../apps/engine/src/local-mongo/program.ts';
import { installChromium } from './install-chromium.ts';

await findMongod(console.error);
installChromium();
