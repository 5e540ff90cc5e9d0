import { once } from 'node:events';
import { type AddressInfo, connect, type Socket } from 'node:net';
import { createServer, type TlsOptions } from 'node:tls';
import { onTestFinished } from 'vitest';

const API = { produce: 0, metadata: 3, findCoordinator: 10, saslHandshake: 17, versions: 18, saslAuthenticate: 36 };
const SASL_AUTHENTICATION_FAILED = 58;

const int16 = (...numbers: number[]): Buffer => Buffer.from(Int16Array.from(numbers).buffer).swap16();
const int32 = (number: number): Buffer => int16(number >> 16, number);
const framed = (...parts: Buffer[]): Buffer => Buffer.concat([int32(Buffer.concat(parts).length), ...parts]);

function onFrames(socket: Socket, take: (frame: Buffer) => void): void {
  let held = Buffer.of();
  socket.on('data', (data: Buffer) => {
    held = Buffer.concat([held, data]);
    while (held.length >= 4 && held.length >= 4 + held.readInt32BE()) {
      const frame = held.subarray(4, 4 + held.readInt32BE());
      held = held.subarray(4 + frame.length);
      take(frame);
    }
  });
}

/**
 * Puts TLS and SASL PLAIN, which librdkafka's mock cluster lacks, in front of each of its brokers. `refuse` may give
 * the error code with which a request to produce is answered, and `hangUp` breaks all connections.
 */
export async function kafkaGate(brokers: string[], tls: TlsOptions, [user, password]: [string, string]) {
  const ports = brokers.map((broker) => Number(broker.split(':')[1]));
  const sockets = new Set<Socket>();
  const address = (port: number): Buffer => Buffer.concat([Buffer.from('127.0.0.1'), int32(port)]);

  function serve(client: Socket, port: number): void {
    const broker = connect(port, '127.0.0.1');
    const asked = new Map<number, { api: number; version: number; error: number | undefined }>();
    let isSignedIn = false;
    for (const socket of [client, broker]) {
      sockets.add(socket.on('error', () => {}).on('close', () => client.destroy() && broker.destroy()));
    }
    onFrames(client, (frame) => {
      const [api, version, id] = [frame.readInt16BE(0), frame.readInt16BE(2), frame.subarray(4, 8)];
      if (api === API.saslHandshake) client.write(framed(id, int16(0), int32(1), int16(5), Buffer.from('PLAIN')));
      else if (api === API.saslAuthenticate) {
        isSignedIn = frame.toString().endsWith(`\0${user}\0${password}`);
        client.write(framed(id, int16(isSignedIn ? 0 : SASL_AUTHENTICATION_FAILED, -1), int32(0)));
      } else if (api !== API.versions && !isSignedIn) client.destroy();
      else {
        asked.set(id.readInt32BE(), { api, version, error: api === API.produce ? gate.refuse(frame) : undefined });
        broker.write(framed(frame));
      }
    });
    onFrames(broker, (frame) => {
      const { api, version = 0, error } = asked.get(frame.readInt32BE()) ?? {};
      if (api === API.versions && version < 3) {
        const added = int16(API.saslHandshake, 0, 1, API.saslAuthenticate, 0, 0);
        frame.writeInt32BE(frame.readInt32BE(6) + 2, 6);
        return void client.write(framed(frame.subarray(0, 10), added, frame.subarray(10)));
      }
      // After the topic's name come the number of partitions, and the first one's number and error code.
      if (error) frame.writeInt16BE(error, 10 + frame.readInt16BE(8) + 8);
      for (const [at, real] of api === API.metadata || api === API.findCoordinator ? ports.entries() : []) {
        const place = frame.indexOf(address(real));
        if (place >= 0) address(ownPorts[at] as number).copy(frame, place);
      }
      client.write(framed(frame));
    });
  }

  const servers = ports.map((port) => createServer(tls, (client) => serve(client, port)).listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ownPorts = servers.map((server) => (server.address() as AddressInfo).port);
  const gate = {
    brokers: ownPorts.map((port) => `127.0.0.1:${port}`),
    refuse: (_request: Buffer): number | undefined => undefined,
    hangUp(): void {
      for (const socket of sockets) socket.destroy();
    },
  };
  onTestFinished(() => {
    for (const server of servers) server.close();
    gate.hangUp();
  });
  return gate;
}
