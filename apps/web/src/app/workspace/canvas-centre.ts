import { useCanvas } from '../../features/canvas/canvas-store.ts';
import { bringIntoView } from '../../features/canvas/viewport.ts';
import { selectedProcessor, useWorkspace } from '../../stores/workspace.ts';

const TAB_BAR_HEIGHT = 36;

interface WithDataPanel {
  data: { open: boolean; size: number };
}

function heightOf({ data }: WithDataPanel): number {
  return data.open ? data.size : TAB_BAR_HEIGHT;
}

/** As the panel grows, the flow moves up with the middle of the canvas, so that it is not buried. */
export function keepCanvasCentred(now: WithDataPanel, before: WithDataPanel): void {
  const growth = heightOf(now) - heightOf(before);
  const { view } = useCanvas.getState();
  if (growth === 0 || !view) return;
  const viewport = view.getViewport();
  void view.setViewport({ ...viewport, y: viewport.y - growth / 2 });
  const selected = selectedProcessor(useWorkspace.getState());
  if (growth > 0 && selected !== undefined) bringIntoView(selected);
}
