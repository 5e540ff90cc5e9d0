import { join } from 'node:path';
import { expect, type Locator, type Page } from '@playwright/test';
import { violationsOn, WCAG_AA } from './accessibility.ts';
import { nodeOf, titleOf } from './canvas.ts';
import type { Engine } from './engine.ts';

const SCREENSHOTS = process.env.MILLRACE_SCREENSHOTS;

/** The editor in one browser tab. */
export class Editor {
  /** Real presses of a mouse button, so a drag counts one. Set it to 0 where a journey starts. */
  clicks = 0;
  private readonly errors: string[] = [];
  private readonly expectedErrors: RegExp[] = [];

  private constructor(
    readonly page: Page,
    private readonly engine: Engine,
  ) {}

  static async watch(page: Page, engine: Engine): Promise<Editor> {
    const editor = new Editor(page, engine);
    page.on('pageerror', (error) => editor.errors.push(error.stack ?? error.message));
    page.on('console', (message) => {
      if (message.type() === 'error' || message.type() === 'warning') editor.errors.push(message.text());
    });
    await page.exposeFunction('countClick', () => editor.clicks++);
    await page.addInitScript("addEventListener('pointerdown', (event) => event.isTrusted && countClick(), true)");
    return editor;
  }

  /** Starts the engine if need be, and signs in at this address. */
  async open(path = '/'): Promise<void> {
    await this.engine.start();
    await this.page.goto(new URL(path + this.engine.link.hash, this.engine.link).href);
    await expect(this.page.getByRole('navigation', { name: 'Screens' })).toBeVisible();
  }

  /** A processor on the canvas, by its id. */
  node(id: string): Locator {
    return nodeOf(this.page, id);
  }

  /** The pill of the queue between two processors. */
  queue(from: string, to: string): Locator {
    return this.page.locator(`[data-queue="${from}>${to}"]`);
  }

  get inspector(): Locator {
    return this.page.getByRole('complementary', { name: 'Inspector' });
  }

  /** Clicks Apply and waits until the draft is saved. */
  async apply(): Promise<void> {
    await this.page.getByRole('button', { name: 'Apply', exact: true }).click();
    await expect(this.page.getByText(/\d unapplied change/)).toBeHidden();
  }

  /** Starts the open flow and confirms: two clicks. */
  async startFlow(): Promise<void> {
    await this.page.getByRole('button', { name: 'Start', exact: true }).click();
    await this.page
      .getByRole('dialog')
      .getByRole('button', { name: /^(Start|Resume|Apply and (start|resume))$/ })
      .click();
    await expect(this.page.getByRole('dialog')).toBeHidden();
  }

  /** Selects a processor and replaces its settings in the JSON view. */
  async configure(id: string, config: object): Promise<void> {
    await titleOf(this.node(id)).click();
    await this.inspector.getByRole('button', { name: 'Edit as JSON' }).click();
    const json = this.inspector.getByRole('textbox', { name: 'Settings as JSON' });
    await json.fill(JSON.stringify(config));
    await json.blur();
  }

  async startProcessor(id: string): Promise<void> {
    await this.node(id).hover();
    await this.node(id).getByRole('button', { name: 'Start this processor' }).click();
  }

  expectClicksWithin(budget: number): void {
    expect(this.clicks, 'clicks and drags').toBeLessThanOrEqual(budget);
  }

  /** Checks the screen with axe in both themes, and takes screenshots if MILLRACE_SCREENSHOTS names a folder. */
  async checkScreen(name: string): Promise<void> {
    for (const colorScheme of ['dark', 'light'] as const) {
      await this.page.emulateMedia({ colorScheme, reducedMotion: 'reduce' });
      await expect(this.page.locator('html')).toHaveAttribute('data-theme', colorScheme);
      if (SCREENSHOTS) await this.page.screenshot({ path: join(SCREENSHOTS, `${name}-${colorScheme}.png`) });
      // Only colours differ between the themes.
      const found = await violationsOn(this.page, colorScheme === 'dark' ? ['color-contrast'] : WCAG_AA);
      expect.soft(found, `accessibility of ${name} in ${colorScheme}`).toEqual([]);
    }
  }

  /** Chromium logs each refused request, so a test that causes one says so. */
  allowConsoleError(pattern: RegExp): void {
    this.expectedErrors.push(pattern);
  }

  expectCleanConsole(): void {
    expect(this.errors.filter((error) => !this.expectedErrors.some((pattern) => pattern.test(error)))).toEqual([]);
  }
}
