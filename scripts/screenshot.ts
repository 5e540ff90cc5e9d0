// Makes docs/editor.png and docs/story.png from the built product: `npm run screenshot`.
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { chromium, type Page, expect as quickly } from '@playwright/test';
import { titleOf } from '../e2e/support/canvas.ts';
import { dataTab, field, region } from '../e2e/support/data-views.ts';
import { Editor } from '../e2e/support/editor.ts';
import { Engine } from '../e2e/support/engine.ts';
import { findChromium } from './install-chromium.ts';

const ROOT = join(import.meta.dirname, '..');
/** Long enough for the sparklines to fill. */
const RUNNING_MS = 20_000;
const PANELS = {
  palette: { open: false, size: 240 },
  inspector: { open: false, size: 380 },
  data: { open: true, size: 392 },
};

// The first run may have to install MongoDB.
const expect = quickly.configure({ timeout: 300_000 });

/** The example ends within a second, so a schedule keeps it running. */
function copyExample(engine: Engine): void {
  cpSync(join(ROOT, 'flows'), engine.flows, { recursive: true });
  const flow = JSON.parse(engine.read('enrich-orders.json'));
  flow.processors.read.schedule = { every: '1s' };
  flow.layout.notes = undefined;
  engine.write('enrich-orders.json', flow);
}

async function openPreview(editor: Editor, processor: string, path: string): Promise<void> {
  await editor.page.getByRole('button', { name: 'Inspector', exact: true }).click();
  await editor.page.getByRole('button', { name: 'Fit the flow in view' }).click();
  await dataTab(editor.page, 'Preview').click();
  await titleOf(editor.node(processor)).click();
  await expect(field(region(editor.page, 'Output'), path).first()).toBeVisible();
  await expect(editor.inspector.getByText('Working')).toBeVisible();
}

async function takePicture(page: Page, name: string): Promise<void> {
  await page.mouse.move(0, 0);
  await page.screenshot({ path: join(ROOT, 'docs', name), animations: 'disabled' });
}

async function openStory(page: Page, where: string, path: string): Promise<void> {
  await dataTab(page, 'Provenance').click();
  await page.getByRole('searchbox', { name: 'Search provenance' }).fill(where);
  await page.keyboard.press('Enter');
  await expect(field(region(page, 'Records found'), 'id').nth(1)).toHaveText('1001');
  await region(page, 'Records found').getByText('Delivered').first().click();
  await field(region(page, 'Record'), 'items').click();
  await field(region(page, 'Record'), path).click();
}

const engine = new Engine();
const browser = await chromium.launch({ executablePath: findChromium() });
try {
  copyExample(engine);
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, colorScheme: 'light' });
  await page.addInitScript(
    `localStorage.setItem('millrace.panels', '${JSON.stringify({ state: PANELS, version: 0 })}')`,
  );
  const editor = await Editor.watch(page, engine);
  await editor.open('/flows/enrich-orders');
  await editor.startFlow();
  await expect(editor.node('save')).toContainText(/success\s*[1-9]/);
  await page.waitForTimeout(RUNNING_MS);
  await openStory(page, 'id = 1001', 'city');
  await takePicture(page, 'story.png');
  // Wider, so that the flow stays readable beside the inspector.
  await page.setViewportSize({ width: 1760, height: 940 });
  await openPreview(editor, 'city', 'city');
  await takePicture(page, 'editor.png');
  editor.expectCleanConsole();
} finally {
  await browser.close();
  await engine.remove();
}
