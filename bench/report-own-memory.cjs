// Linux counts the mapped pages of the database file as resident, though it takes them back at will. This leaves them out.
const { existsSync, readFileSync, writeFileSync } = require('node:fs');

if (require('node:worker_threads').isMainThread && existsSync('/proc/self/status')) {
  let peak = 0;
  setInterval(() => {
    peak = Math.max(peak, Number(/RssAnon:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))[1]));
  }, 100).unref();
  process.on('exit', () => writeFileSync('own-memory', `${Math.round(peak / 1024)} MB`));
}
