import { existsSync } from 'node:fs';
import { join } from 'node:path';
import express, { Router } from 'express';

/** Serves the built editor. It holds no data, so it needs no sign-in. */
export function editorRouter(folder: string): Router {
  const router = Router();
  // An asset's name has the hash of its content, and a missing one must not be answered with the page.
  router.use(
    '/assets',
    express.static(join(folder, 'assets'), { immutable: true, maxAge: '1y' }),
    (_request, response) => {
      response.sendStatus(404);
    },
  );
  router.use(express.static(folder, { index: false }));
  router.get('/{*screen}', (_request, response) => {
    response.set('Cache-Control', 'no-cache');
    if (existsSync(join(folder, 'index.html'))) response.sendFile('index.html', { root: folder });
    else response.status(503).type('text').send('The editor has not been built. Run "npm run build".');
  });
  return router;
}
