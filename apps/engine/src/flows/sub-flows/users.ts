import { type Flow, followRenamedPorts, subFlowFile } from '@millrace/flow';
import type { SavedFlow } from '../flow-folder.ts';
import { subFlowPath } from './files.ts';

/** A flow as it must be once this draft of one of its sub-flows is saved. */
export function following(user: SavedFlow, subFlow: SavedFlow, draft: Flow): Flow {
  const steps = Object.entries(user.flow.processors).flatMap(([id, processor]) => {
    const named = subFlowFile(processor);
    return named !== undefined && subFlowPath(user.file, named) === subFlow.file ? id : [];
  });
  return followRenamedPorts(user.flow, steps, subFlow.flow, draft);
}
