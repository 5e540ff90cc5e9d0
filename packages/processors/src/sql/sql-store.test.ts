import { newSqliteUri } from '../../../../test-support/sql-rig.ts';
import { sqlStoreContract } from '../../../../test-support/sql-store-contract.ts';

sqlStoreContract('sqlite', newSqliteUri);
