import { test as base } from '@playwright/test';
import { Editor } from './editor.ts';
import { Engine } from './engine.ts';

export { expect } from '@playwright/test';
export { Editor, Engine };

/** Write files with `engine.write`, then call `editor.open`. A test fails if the page logs an error. */
export const test = base.extend<{ engine: Engine; editor: Editor }>({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern.
  engine: async ({}, use) => {
    const engine = new Engine();
    await use(engine);
    await engine.remove();
  },
  editor: async ({ page, engine }, use) => {
    const editor = await Editor.watch(page, engine);
    await use(editor);
    editor.expectCleanConsole();
  },
});
