import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { onTestFinished } from 'vitest';

/** A port that leads to one of the test's servers, counts what passes, and can stall or be cut. */
export async function faultyLink(port) {
  const sockets = new Set();
  let trap: { isDue; resolve; held? } | undefined;
  let freeAt = 0;
  const link = {
    port: 0,
    bytes: { up: 0, down: 0 },
    isDown: false,
    /** If set, all connections together are this slow. */
    bytesPerMs: 0,
    /** Resolves once so many bytes in all have gone that way. All stands still from then on, until `mend` or `cut`. */
    stallAfter(way, bytes) {
      return link.stallAt((went) => went === way && link.bytes[way] > bytes);
    },
    /** The data that `isDue` picks is held back too. */
    stallAt: (isDue) => new Promise((resolve) => (trap = { isDue, resolve })),
    mend() {
      const held = trap?.held ?? [];
      [trap, link.isDown] = [undefined, false];
      for (const pass of held) pass();
    },
    cut() {
      [trap, link.isDown] = [undefined, true];
      for (const socket of sockets) socket.destroy();
    },
  };
  const join = (from, to, way) => {
    sockets.add(from);
    from.on('error', () => {}).on('close', () => sockets.delete(from) && to.end());
    from.on('data', (data) => {
      const pass = () => (to.write(data) ? from.resume() : to.once('drain', () => from.resume()));
      link.bytes[way] += data.length;
      from.pause();
      if (trap && !trap.held && trap.isDue(way, data)) trap.held = [];
      if (link.bytesPerMs) {
        freeAt = Math.max(freeAt, Date.now()) + data.length / link.bytesPerMs;
        return setTimeout(pass, freeAt - Date.now());
      }
      if (!trap?.held) return pass();
      trap.held.push(pass);
      trap.resolve();
    });
  };
  const server = createServer({ noDelay: true }, (near) => {
    if (link.isDown) return near.destroy();
    const far = connect({ port, host: '127.0.0.1', noDelay: true });
    join(near, far, 'up');
    join(far, near, 'down');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  link.port = server.address().port;
  onTestFinished(() => {
    link.cut();
    server.close();
  });
  return link;
}
