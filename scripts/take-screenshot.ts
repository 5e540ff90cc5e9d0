// Writes docs/editor-preview.png: the example flow after a run, with its lookup selected. Run `npm run build` first.
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { chromium, expect } from '@playwright/test';
import { titleOf } from '../e2e/support/canvas.ts';
import { Editor } from '../e2e/support/editor.ts';
import { Engine } from '../e2e/support/engine.ts';
import { findChromium } from './install-chromium.ts';

const ROOT = join(import.meta.dirname, '..');

const engine = new Engine();
const browser = await chromium.launch({ executablePath: findChromium() });
try {
  cpSync(join(ROOT, 'flows'), engine.flows, { recursive: true });
  const page = await browser.newPage({ viewport: { width: 1760, height: 940 } });
  const editor = await Editor.watch(page, engine);
  await editor.open('/flows/enrich-orders');
  await page.getByRole('button', { name: 'Palette', exact: true }).click();
  await page.getByRole('button', { name: 'Fit the flow in view' }).click();
  await editor.startFlow();
  await expect(page.getByRole('status', { name: 'Flow state' })).toHaveText('Finished', { timeout: 60_000 });
  await titleOf(editor.node('city')).click();
  await page.getByRole('columnheader', { name: /city/ }).first().waitFor();
  await editor.inspector.getByText('Working').waitFor();
  await page.mouse.move(0, 0);
  await page.screenshot({ path: join(ROOT, 'docs/editor-preview.png'), animations: 'disabled' });
} finally {
  await browser.close();
  await engine.remove();
}
