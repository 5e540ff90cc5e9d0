import { expect } from 'vitest';
import { eventually } from './eventually.ts';

export async function succeeding(terminal, command) {
  const ended = await terminal.run(command);
  expect(ended.status, ended.stderr).toBe(0);
  return ended;
}

/** Starts the built `millrace serve` in a terminal's folder. */
export async function serving(terminal) {
  const started = terminal.start('serve . --port 0 --log-format json');
  const [, origin] = await eventually(() => /"url":"(.*?)"/.exec(started.output.stderr));
  const owner = terminal.read('.millrace/token').trim();
  const ask = (method, path, body, token = owner) =>
    fetch(`${origin}/api/${path}`, {
      method,
      headers: { authorization: `Bearer ${token}` },
      body: JSON.stringify(body),
    });
  const stop = () => started.child.kill() && started.ended;
  return { ask, get: async (path) => (await ask('GET', path)).json(), stop, owner, origin };
}
