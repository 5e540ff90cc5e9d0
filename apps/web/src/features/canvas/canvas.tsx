import { isViewer } from '../../api/caller.ts';
import '@xyflow/react/dist/base.css';
import './canvas.css';
import './nodes.css';
import { GRID, SUB_FLOW } from '@millrace/flow';
import {
  Background,
  ConnectionLineType,
  type Node,
  ReactFlow,
  type ReactFlowInstance,
  type ReactFlowProps,
  ReactFlowProvider,
  SelectionMode,
  type Viewport,
} from '@xyflow/react';
import { type MouseEvent, type ReactElement, useEffect, useLayoutEffect, useRef, useState } from 'react';
import { openProcessorPanels } from '../../stores/panels.ts';
import { openSubFlow } from '../../stores/sub-flows/opening.ts';
import { select, selectionSize, useWorkspace } from '../../stores/workspace.ts';
import { ContextMenu } from '../../ui/index.ts';
import { cornerFor } from './adding.ts';
import { toggleFolded } from './arranging.ts';
import { selectionMenu, spotMenu } from './canvas-commands.ts';
import { currentScene, selectedKeys, selectionOf, useCanvas } from './canvas-store.ts';
import { ChangeType } from './change-type.tsx';
import { pasteText } from './clipboard.ts';
import { elementMaker, type ShapeNode, type WireEdge } from './elements.ts';
import { onConnect, onConnectEnd, onDragOver, onDrop, onNodesChange } from './gestures.ts';
import { FoldedNode, FrameNode } from './group-nodes.tsx';
import { onArrowKey } from './keyboard.ts';
import { NoteNode } from './note-node.tsx';
import { EmptyCanvas, Guides, Overview, SelectionAnnouncer, Toolbars } from './overlays.tsx';
import { ProcessorNode } from './processor-node.tsx';
import { QuickAdd } from './quick-add.tsx';
import { sceneOf } from './scene.ts';
import { bringIntoView, openingView, pointOnCanvas, ZOOM } from './viewport.ts';
import { inspectQueue, WireLine } from './wire-edge.tsx';

function selectForMenu(_: unknown, { id, selected }: Node): void {
  const shape = currentScene().shapes.get(id);
  if (shape && !selected) select(selectionOf([shape]));
}

let lastZoom: number | undefined;

function onMove(_: unknown, { zoom }: Viewport): void {
  const { element, compact } = useCanvas.getState();
  const isCompact = zoom < ZOOM.compact;
  const isFar = zoom < ZOOM.far;
  element?.toggleAttribute('data-far', isFar);
  element?.toggleAttribute('data-panned', isFar && zoom === lastZoom);
  lastZoom = zoom;
  if (compact !== isCompact) useCanvas.setState({ compact: isCompact });
}

const BEHAVIOUR = {
  nodeTypes: { processor: ProcessorNode, frame: FrameNode, folded: FoldedNode, note: NoteNode },
  edgeTypes: { wire: WireLine },
  onlyRenderVisibleElements: true,
  minZoom: ZOOM.min,
  maxZoom: ZOOM.max,
  panOnScroll: true,
  panOnDrag: [1],
  selectionOnDrag: true,
  selectionMode: SelectionMode.Full,
  selectionKeyCode: null,
  multiSelectionKeyCode: ['Shift', 'Meta', 'Control'],
  zoomOnDoubleClick: false,
  nodeDragThreshold: 3,
  nodeClickDistance: 3,
  elevateNodesOnSelect: false,
  connectionLineType: ConnectionLineType.SmoothStep,
  connectionRadius: 32,
  // The canvas as a whole takes the focus and the keys, since most nodes of a large flow are not drawn.
  nodesFocusable: false,
  edgesFocusable: false,
  disableKeyboardA11y: true,
  deleteKeyCode: null,
  proOptions: { hideAttribution: true },
  onNodesChange,
  onConnect,
  onConnectEnd,
  onInit: (view) => {
    const pillLayer = useCanvas.getState().element?.querySelector('.react-flow__edgelabel-renderer') ?? undefined;
    useCanvas.setState({ view: view as unknown as ReactFlowInstance, pillLayer });
  },
  onMove,
  onPaneClick: () => select({}),
  onNodeClick: (event, { id, type }) => {
    if (type !== 'processor' || (event.target as Element).closest('button, [role=menu], .react-flow__handle')) return;
    if (openProcessorPanels()) bringIntoView(id);
  },
  onNodeDoubleClick: (_, { type, data }) => {
    if (type === 'note') useCanvas.setState({ writing: data.id });
    if (type === 'folded') toggleFolded(data.id);
    if (type === 'processor' && useWorkspace.getState().draft.processors[data.id]?.type === SUB_FLOW)
      openSubFlow(data.id);
  },
  onNodeContextMenu: selectForMenu,
  onEdgeClick: (_, { data }) => data && inspectQueue(data.wire.queue),
  onEdgeContextMenu: (_, { data }) => data && select({ connections: [data.wire.queue] }),
} satisfies ReactFlowProps<ShapeNode, WireEdge>;

/** Made once, so that a drag redraws none of it. */
const DECORATIONS = (
  <>
    <Background gap={GRID} size={1.25} />
    <Guides />
    <Overview />
  </>
);

function Graph({ viewport }: { viewport: Viewport }): ReactElement {
  const draft = useWorkspace((state) => state.draft);
  const selection = useWorkspace((state) => state.selection);
  const dragged = useCanvas((state) => state.dragged);
  const [makeElements] = useState(elementMaker);
  const { nodes, edges } = makeElements(sceneOf(dragged ?? draft), selectedKeys(selection));
  return (
    <>
      <ReactFlow<ShapeNode, WireEdge>
        {...BEHAVIOUR}
        nodesDraggable={!isViewer()}
        nodesConnectable={!isViewer()}
        nodes={nodes}
        edges={edges}
        defaultViewport={viewport}
      >
        {DECORATIONS}
      </ReactFlow>
      {nodes.length === 0 && <EmptyCanvas />}
    </>
  );
}

const isOnPane = ({ target }: MouseEvent): boolean => (target as Element).matches('.react-flow__pane');

export function Canvas(): ReactElement {
  const element = useRef<HTMLDivElement>(null);
  const spot = useRef({ x: 0, y: 0 });
  const [viewport, setViewport] = useState<Viewport>();
  const revealed = useWorkspace((state) => state.revealed);
  const compact = useCanvas((state) => state.compact);
  const ready = useCanvas(({ view }) => view !== undefined);

  useLayoutEffect(() => {
    const canvas = element.current as HTMLElement;
    useCanvas.setState({ ...useCanvas.getInitialState(), element: canvas });
    setViewport(openingView(canvas.getBoundingClientRect()));
    canvas.focus({ preventScroll: true });
    // With no text field focused, the browser sends this to wherever text was last selected.
    const paste = ({ clipboardData }: ClipboardEvent): void => {
      if (document.activeElement === canvas) pasteText(clipboardData?.getData('text/plain') ?? '');
    };
    document.addEventListener('paste', paste);
    return () => document.removeEventListener('paste', paste);
  }, []);
  useEffect(() => {
    if (revealed && ready) bringIntoView(revealed.processor, { readable: true });
  }, [revealed, ready]);

  return (
    <ReactFlowProvider>
      <div className="canvas-area">
        <ContextMenu
          items={() =>
            selectionSize(useWorkspace.getState().selection) > 0 ? selectionMenu() : spotMenu(spot.current)
          }
        >
          <div
            ref={element}
            className="canvas"
            role="application"
            aria-label="Canvas. Arrow keys follow connections, and the question mark lists all keys."
            // biome-ignore lint/a11y/noNoninteractiveTabindex: the canvas is worked with keys.
            tabIndex={0}
            data-panel="canvas"
            data-home-focus
            data-compact={compact}
            onKeyDown={onArrowKey}
            onFocus={({ target, currentTarget }) => {
              // A click on a pill or a node's button leaves the keys with the canvas.
              if (target.matches('button') && currentTarget.contains(target))
                currentTarget.focus({ preventScroll: true });
            }}
            onPointerDownCapture={({ target, currentTarget }) => {
              // Before the selection changes, so that a setting being typed is left while its form is still there.
              if (!currentTarget.contains(document.activeElement) && currentTarget.contains(target as Element))
                currentTarget.focus({ preventScroll: true });
            }}
            onDragOver={onDragOver}
            onDragLeave={() => useCanvas.setState({ dropWire: undefined })}
            onDrop={onDrop}
            onDoubleClick={(event) =>
              isOnPane(event) &&
              !isViewer() &&
              useCanvas.setState({ quickAdd: { at: cornerFor(pointOnCanvas(event)) } })
            }
            onContextMenuCapture={(event) => {
              spot.current = pointOnCanvas(event);
              if (isOnPane(event)) select({});
            }}
          >
            {viewport && <Graph viewport={viewport} />}
          </div>
        </ContextMenu>
        <Toolbars />
        <QuickAdd />
        <ChangeType />
        <SelectionAnnouncer />
      </div>
    </ReactFlowProvider>
  );
}
