// Imports NiFi flows on the command line, and runs them against real servers.

import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { debianProgram } from '../scripts/outside-programs.ts';
import { runClient, startKafka, startMosquitto } from '../test-support/brokers.ts';
import { parseLines, Terminal } from '../test-support/cli.ts';
import { eventually } from '../test-support/eventually.ts';
import { Minio, Sshd } from '../test-support/file-servers.ts';
import { nifiDefinition } from '../test-support/nifi-export.ts';
import { connectTo } from '../test-support/sql-rig.ts';
import { startPostgres } from '../test-support/sql-servers.ts';

const LAST = { ends: ['success'] };
const FORMATS = {
  csv: ['CSVReader'],
  json: ['JsonTreeReader'],
  lines: ['JsonRecordSetWriter', { 'Output Grouping': 'output-oneline' }],
};
const TO_LINES = { 'Record Reader': 'csv', 'Record Writer': 'lines' };
const CSV = 'id,teaName\n1,Assam\n2,Sencha\n';
const TEAS = [
  { id: 1, teaName: 'Assam' },
  { id: 2, teaName: 'Sencha' },
];

async function started(starting) {
  const server = await starting;
  onTestFinished(() => server.stop());
  return server;
}

/** Its processors are in a line. `values` has one for each parameter that lacks it, by the end of its name. */
async function imported(processors, { services = {}, values = {}, links = undefined } = {}) {
  const terminal = new Terminal();
  const ids = Object.keys(processors);
  const line = ids.slice(1).map((id, at) => `${ids[at]}>${id}`);
  terminal.write('in/teas.csv', CSV);
  terminal.write(
    'nifi.json',
    nifiDefinition({ processors, services: { ...FORMATS, ...services }, links: links ?? line }),
  );
  expect(await terminal.run('import nifi nifi.json -o flow.json')).toMatchObject({ status: 0 });
  const given = Object.keys(JSON.parse(terminal.read('flow.json')).parameters ?? {}).flatMap((name) => [
    '-p',
    `${name}=${Object.entries(values).find(([end]) => name.endsWith(end))?.[1]}`,
  ]);
  const command = ['run', 'flow.json', ...given];
  const finish = async () => {
    const { status, stderr } = await terminal.run(command);
    expect(status, stderr).toBe(0);
  };
  return { start: () => terminal.start(command), finish };
}

const getFile = ['GetFile', { 'Input Directory': 'in' }];

test('CSV goes to Kafka with keys, and from there to PostgreSQL', async () => {
  const [kafka, postgres] = [await started(startKafka()), await started(startPostgres())];
  const topic = `teas-${process.pid}`;
  await eventually(async () => (await kafka.kcat(['-L', '-t', topic])).includes('partition 3'));
  const cluster = { 'bootstrap.servers': kafka.brokers.join(), topic };
  const publish = ['PublishKafkaRecord_2_6', { ...cluster, ...TO_LINES, 'message-key-field': 'id' }, LAST];
  await (await imported({ getFile, publish })).finish();
  const sent = await kafka.kcat(['-C', '-e', '-t', topic, '-f', '%k %s\n']);
  expect(sent.trim().split('\n').sort()).toEqual(TEAS.map((tea) => `${tea.id} ${JSON.stringify(tea)}`));

  const database = await connectTo(await postgres.newDatabase());
  await database.run('create table teas (id int primary key, tea_name text)');
  const { host, pathname, username, password } = new URL(database.uri);
  const pool = { 'Database Connection URL': `jdbc:postgresql://${host}${pathname}`, 'Database User': username };
  const reading = { ...cluster, 'group.id': topic, 'auto.offset.reset': 'earliest', 'Record Reader': 'json' };
  const table = { 'Database Connection Pooling Service': 'pool', 'Table Name': 'TEAS', 'Statement Type': 'INSERT' };
  const flow = await imported(
    { consume: ['ConsumeKafkaRecord_2_6', reading], put: ['PutDatabaseRecord', table, LAST] },
    { services: { pool: ['DBCPConnectionPool', pool] }, values: { password: decodeURIComponent(password) || 'none' } },
  );
  const { child } = flow.start();
  const rows = () => database.records('select id, tea_name as "teaName" from teas order by id');
  await eventually(async () => child.exitCode !== null || (await rows()).length === 2);
  expect(await rows()).toEqual(TEAS);
});

test('an MQTT message is routed by its content to another topic', async () => {
  const broker = await started(startMosquitto());
  const [pub, sub] = ['mosquitto_pub', 'mosquitto_sub'].map((name) => debianProgram(name, 'mosquitto-clients'));
  const uri = { 'Broker URI': broker.url.replace('mqtt:', 'tcp:') };
  for (const [shop, text] of Object.entries({ north: 'kettle: cold', south: 'kettle: hot' }))
    await runClient(pub, [...broker.args, '-r', '-q', '1', '-t', `shops/${shop}`, '-m', text]);
  const matching = { 'Match Requirement': 'content must contain match', hot: 'hot' };
  const flow = await imported(
    {
      consume: ['ConsumeMQTT', { ...uri, 'Topic Filter': 'shops/+' }],
      route: ['RouteOnContent', matching, { ends: ['unmatched'] }],
      publish: ['PublishMQTT', { ...uri, Topic: 'ready/${mqtt.topic}', 'Retain Message': 'true' }, LAST],
    },
    { links: ['consume:Message>route', 'route:hot>publish'] },
  );
  const { ended } = flow.start();
  const heard = runClient(sub, [...broker.args, '-v', '-t', 'ready/#', '-C', '1', '-W', '60']);
  const got = await Promise.race([heard, ended.then(({ stderr }) => stderr)]);
  expect(got).toBe('ready/shops/south kettle: hot\n');
});

test('a listed object is converted and put on an SFTP server, and comes back to S3', async () => {
  const [minio, sshd] = [await started(Minio.start()), await started(Sshd.start())];
  const Bucket = await minio.newBucket();
  await minio.put(Bucket, 'in/teas.csv', CSV);
  const [{ s3 }, { sftp }] = [minio.settings(), sshd.settings()];
  const store = { Bucket, 'Endpoint Override URL': s3.endpoint, Region: s3.region };
  const { hostname, port, username } = new URL(sshd.address());
  const server = { Hostname: hostname, Port: port, Username: username, 'Private Key Path': sftp.keyFile };
  const folder = path.join(sshd.home, 'out');
  const values = { access_key_id: s3.accessKeyId, secret_access_key: s3.secretAccessKey, host_key: sftp.hostKey };
  const out = await imported(
    {
      list: ['ListS3', { ...store, Prefix: 'in/' }],
      fetch: ['FetchS3Object', store],
      convert: ['ConvertRecord', TO_LINES],
      name: ['UpdateAttribute', { filename: "${filename:replace('.csv', '.jsonl')}" }],
      put: ['PutSFTP', { ...server, 'Remote Path': folder }, LAST],
    },
    { values },
  );
  await out.finish();
  expect(readdirSync(folder)).toEqual(['teas.jsonl']);
  expect(parseLines(readFileSync(path.join(folder, 'teas.jsonl'), 'utf8'))).toEqual(TEAS);

  const back = await imported(
    {
      get: ['GetSFTP', { ...server, 'Remote Path': folder }],
      put: ['PutS3Object', { ...store, 'Object Key': 'back/${filename}' }, LAST],
    },
    { values },
  );
  await back.finish();
  expect(parseLines(`${await minio.get(Bucket, 'back/teas.jsonl')}`)).toEqual(TEAS);
});
