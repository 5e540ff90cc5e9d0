import { sqlDatabaseContract } from '../../../../test-support/sql-database-contract.ts';
import { newSqliteUri } from '../../../../test-support/sql-rig.ts';

sqlDatabaseContract('sqlite', newSqliteUri);
