import { connectionQueue, emptyFlow, type Flow, outerId, type Problem } from '@millrace/flow';
import type { FlowDocument, Sample } from '@millrace/flow/api';
import { create } from 'zustand';
import { queueBehind } from './live/canvas-status.ts';
import { useLive } from './live/live-store.ts';
import { openProcessorPanels, setPanel } from './panels.ts';
import { mapQueue, nodeOf, useNesting } from './sub-flows/nesting.ts';

export type DataTab = 'preview' | 'queue' | 'provenance' | 'problems';

/** Ids; those of connections are queue ids. */
export interface Selection {
  processors: string[];
  connections: string[];
  notes: string[];
  groups: string[];
}

export interface HistoryStep {
  label: string;
  flow: Flow;
  /** Selected again with it, to show what came back. */
  selection?: Selection;
}

export interface WorkspaceState {
  /** Empty while no flow is open. */
  flowId: string;
  /** The saved version that the draft started from. */
  saved: FlowDocument;
  /** That flow was deleted, and another now has its id. */
  isReplaced: boolean;
  draft: Flow;
  past: HistoryStep[];
  future: HistoryStep[];
  /** A later version that someone else saved, while the draft has changes of its own. */
  newer: FlowDocument | undefined;
  /** The draft's problems, as the engine last judged it. */
  problems: Problem[];
  selection: Selection;
  dataTab: DataTab;
  /** The queue that the Queue tab shows. */
  queue: string | undefined;
  /** A request to bring a processor into view, and perhaps to focus the input for a place under it. */
  revealed: { processor: string; path?: Problem['path'] } | undefined;
  /** The service whose settings are open. */
  service: string | undefined;
  /** A record's path, lit on the canvas. */
  highlight: { processors: string[]; connections: string[] } | undefined;
  /** The preview's input, from which that processor's field paths are completed. */
  samples: { processor: string; input: Sample[] } | undefined;
}

const NOTHING: Selection = { processors: [], connections: [], notes: [], groups: [] };

export function closedWorkspace(): WorkspaceState {
  const flow = emptyFlow('');
  return {
    flowId: '',
    saved: { id: '', version: 0, createdAt: '', flow, secretsSet: [], variables: [] },
    isReplaced: false,
    draft: flow,
    past: [],
    future: [],
    newer: undefined,
    problems: [],
    selection: NOTHING,
    dataTab: 'preview',
    queue: undefined,
    revealed: undefined,
    service: undefined,
    highlight: undefined,
    samples: undefined,
  };
}

/** The open flow. Change its draft with `edit` from draft.ts, and the rest with the functions here. */
export const useWorkspace = create<WorkspaceState>(closedWorkspace);

export function selectionSize({ processors, connections, notes, groups }: Selection): number {
  return processors.length + connections.length + notes.length + groups.length;
}

function realQueue(queue: string): string {
  const nesting = useNesting.getState();
  const status = useLive.getState().flows[nesting.flowId];
  return status ? queueBehind(queue, status, nesting) : queue;
}

export function select(chosen: Partial<Selection>): void {
  const selection = { ...NOTHING, ...chosen };
  const [connection] = selectionSize(selection) === 1 ? selection.connections : [];
  useWorkspace.setState(({ queue }) => ({
    selection,
    queue: connection === undefined ? queue : realQueue(connection),
  }));
}

/** The selected processor, if nothing else is selected: `useWorkspace(selectedProcessor)`. */
export function selectedProcessor({ selection }: WorkspaceState): string | undefined {
  return selectionSize(selection) === 1 ? selection.processors[0] : undefined;
}

export function openDataTab(dataTab: DataTab): void {
  useWorkspace.setState({ dataTab });
  setPanel('data', { open: true });
}

/** Shows a connection's records, or with `heldQueue(id)` a processor's failures. */
export function openQueue(queue: string): void {
  useWorkspace.setState({ queue: realQueue(queue) });
  openDataTab('queue');
}

/** Selects a processor and pans to it. `path` leads on from it to the input to focus, such as `['config', 'path']`. */
export function reveal(id: string, path?: Problem['path']): void {
  const processor = outerId(id);
  select({ processors: [processor] });
  openProcessorPanels();
  useWorkspace.setState({ revealed: { processor, path } });
}

export function openService(service: string | undefined): void {
  useWorkspace.setState({ service });
}

/** Takes the user to where a problem can be fixed. */
export function revealProblem({ path: [section, id, ...rest] }: Pick<Problem, 'path'>): void {
  const { draft } = useWorkspace.getState();
  if (section === 'processors' && id !== undefined) {
    reveal(String(id), rest);
  } else if (section === 'services' && id !== undefined) {
    openService(String(id));
  } else {
    const connection = section === 'connections' ? draft.connections[Number(id)] : undefined;
    select({ connections: connection ? [connectionQueue(connection)] : [] });
    setPanel('inspector', { open: true });
  }
}

/** Takes the ids that processors and queues have while they run. */
export function highlightPath(path: WorkspaceState['highlight']): void {
  const highlight = path && {
    processors: path.processors.map(nodeOf),
    connections: path.connections.map((queue) => mapQueue(queue, nodeOf)),
  };
  useWorkspace.setState({ highlight });
}

export function setSamples(samples: WorkspaceState['samples']): void {
  useWorkspace.setState({ samples });
}

/** The processors and notes of a selection, with the members of its groups. */
export function contentsOf(
  flow: Flow,
  { processors, groups, notes }: Selection,
): { processors: string[]; notes: string[] } {
  const members = groups.flatMap((id) => flow.layout?.groups?.[id]?.processors ?? []);
  return { processors: [...new Set([...processors, ...members])], notes };
}
