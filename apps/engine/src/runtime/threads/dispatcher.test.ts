import { describe } from 'vitest';
import { dispatcherContract } from '../../../../../test-support/dispatcher-contract.ts';
import { Rig } from '../../../../../test-support/rig.ts';

describe('the dispatcher of one machine', () => dispatcherContract(() => new Rig()));
