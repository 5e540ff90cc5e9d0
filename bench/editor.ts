import { chromium, type Page } from '@playwright/test';
import { nodeOf, pointIn, titleOf } from '../e2e/support/canvas.ts';
import { Engine } from '../e2e/support/engine.ts';
import { findChromium } from '../scripts/install-chromium.ts';
import { largeFlow, largeFlowId } from './large-flow.ts';
import { markdownTable } from './measure.ts';

const GESTURE_FRAMES = 120;
const SELECTIONS = 7;

interface EditorFigures {
  processors: number;
  connections: number;
  /** From asking for the page, with an empty cache, until nodes show live numbers. */
  openMs: number;
  /** At the zoom that a flow opens with. */
  panFps: number;
  dragFps: number;
  /** With every node in view. */
  overviewPanFps: number;
  /** The median time from a press on a node to the frame that has its settings. */
  selectMs: number;
}

// Code for the page is text, since tsx adds helpers to functions that the page does not have.

/** Sends one input event each frame, as a hand does, and counts the frames that the page manages. */
function framesPerSecond(page: Page, sendEvent: string): Promise<number> {
  return page.evaluate(`(async () => {
    const nextFrame = () => new Promise(requestAnimationFrame);
    const start = await nextFrame();
    let end;
    for (let frame = 0; frame < ${GESTURE_FRAMES}; frame++) {
      ${sendEvent};
      end = await nextFrame();
    }
    return ${GESTURE_FRAMES} / (end - start) * 1000;
  })()`);
}

async function pan(page: Page, pixels: number): Promise<number> {
  const viewport = (): Promise<string | null> => page.locator('.react-flow__viewport').getAttribute('style');
  const before = await viewport();
  const fps = await framesPerSecond(
    page,
    `document.querySelector('.react-flow__pane').dispatchEvent(
      new WheelEvent('wheel', { deltaX: ${pixels * 2}, deltaY: ${pixels}, bubbles: true, cancelable: true }))`,
  );
  if ((await viewport()) === before) throw new Error('The canvas did not pan.');
  return fps;
}

async function dragNode(page: Page, id: string): Promise<number> {
  const { x, y } = await pointIn(titleOf(nodeOf(page, id)));
  await page.mouse.move(x, y);
  await page.mouse.down();
  const fps = await framesPerSecond(
    page,
    `dispatchEvent(new MouseEvent('mousemove', { clientX: ${x} + frame * 4, clientY: ${y} + frame * 3, view: window }))`,
  );
  await page.mouse.up();
  await page.getByRole('button', { name: 'Undo: Move' }).click();
  return fps;
}

async function selectNode(page: Page, id: string): Promise<number> {
  const title = titleOf(nodeOf(page, id));
  await page.evaluate(`window.selected = new Promise((resolve) => addEventListener('pointerdown', function watch(press) {
    if (document.querySelector('.name-box')?.value !== ${JSON.stringify(await title.textContent())}) return requestAnimationFrame(() => watch(press));
    setTimeout(() => resolve(performance.now() - press.timeStamp));
  }, { once: true, capture: true })); 0`);
  await title.click();
  return page.evaluate('window.selected');
}

/** Measures the built editor on a running flow of 500 processors, in headless Chromium at 1920 by 1080. */
async function measureEditor(): Promise<EditorFigures> {
  const flow = largeFlow();
  const engine = new Engine();
  const browser = await chromium.launch({ executablePath: findChromium() });
  try {
    engine.write('large.json', flow);
    await engine.start();
    const page = await browser.newPage({ viewport: { width: 1920, height: 1080 }, baseURL: engine.link.origin });
    const post = async (path: string, data: object): Promise<void> => {
      const response = await page.request.post(path, { data, headers: { origin: engine.link.origin } });
      if (!response.ok()) throw new Error(`${path}: ${await response.text()}`);
    };
    await post('/api/sign-in', { token: engine.link.hash.replace('#token=', '') });
    await post('/api/flows/large/start', {});

    await page.goto('/flows/large', { waitUntil: 'commit' });
    const openMs: number = await page.evaluate(`new Promise(function watch(resolve) {
      if (document.querySelector('.port-count[data-some=true]')) resolve(performance.now());
      else requestAnimationFrame(() => watch(resolve));
    })`);
    const selections: number[] = [];
    for (let turn = 0; turn < SELECTIONS; turn++)
      selections.push(await selectNode(page, largeFlowId(1 + (turn % 2), 2 + (turn % 3))));
    const dragFps = await dragNode(page, largeFlowId(2, 2));
    const panFps = await pan(page, 20);
    await page.getByRole('button', { name: 'Fit the flow in view' }).click();
    await nodeOf(page, largeFlowId(25, 20)).hover();
    await page.mouse.move(0, 0);
    return {
      processors: Object.keys(flow.processors).length,
      connections: flow.connections.length,
      openMs,
      panFps,
      dragFps,
      overviewPanFps: await pan(page, 1),
      selectMs: selections.sort((a, b) => a - b)[SELECTIONS >> 1] ?? Number.NaN,
    };
  } finally {
    await browser.close();
    await engine.remove();
  }
}

export async function editor(): Promise<string> {
  const { processors, connections, openMs, panFps, dragFps, overviewPanFps, selectMs } = await measureEditor();
  return markdownTable(
    [`${processors} processors and ${connections} connections, running`, 'Measured', 'Target'],
    [
      ['Open', `${openMs.toFixed(0)} ms`, '2000 ms'],
      ['Pan', `${panFps.toFixed(0)} fps`, '50 fps'],
      ['Pan with every node in view', `${overviewPanFps.toFixed(0)} fps`, '50 fps'],
      ['Drag a node', `${dragFps.toFixed(0)} fps`, '50 fps'],
      ['Select a node', `${selectMs.toFixed(0)} ms`, '100 ms'],
    ],
  );
}
