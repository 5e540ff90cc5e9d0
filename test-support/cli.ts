import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';

const MILLRACE = fileURLToPath(new URL('../dist/millrace.js', import.meta.url));

/** A folder in which a test uses the built command line as a user would. */
export class Terminal {
  folder = mkdtempSync(path.join(tmpdir(), 'millrace-cli-'));
  children = [];

  constructor() {
    onTestFinished(async () => {
      for (const { child } of this.children) child.kill('SIGKILL');
      await Promise.all(this.children.map(({ ended }) => ended));
      rmSync(this.folder, { recursive: true });
    });
  }

  path(name) {
    return path.join(this.folder, name);
  }

  write(name, content) {
    mkdirSync(path.dirname(this.path(name)), { recursive: true });
    writeFileSync(this.path(name), typeof content === 'string' ? content : JSON.stringify(content, null, 2));
  }

  read(name) {
    return existsSync(this.path(name)) ? readFileSync(this.path(name), 'utf8') : undefined;
  }

  /** Writes a flow whose processors follow one another. */
  chain(processors, more = {}, name = 'flow.json') {
    const ids = Object.keys(processors);
    const connections = ids.slice(1).map((to, index) => ({ from: ids[index], to }));
    this.write(name, { millrace: 1, name: 'Test', processors, connections, ...more });
  }

  /** Its stdin stays open. */
  start(command, env = {}) {
    const args = Array.isArray(command) ? command : command.split(' ');
    const child = spawn(process.execPath, [MILLRACE, ...args], { cwd: this.folder, env: { ...process.env, ...env } });
    child.stdin.on('error', () => {});
    const output = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr']) {
      child[name].setEncoding('utf8').on('data', (data) => {
        output[name] += data;
      });
    }
    const ended = once(child, 'close').then(([status, signal]) => ({ status, signal, ...output }));
    this.children.push({ child, ended });
    return { child, output, ended };
  }

  run(command, { stdin = '', env } = {}) {
    const { child, ended } = this.start(command, env);
    child.stdin.end(stdin);
    return ended;
  }
}

export const jsonLines = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join('');
export const parseLines = (lines) =>
  lines
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
