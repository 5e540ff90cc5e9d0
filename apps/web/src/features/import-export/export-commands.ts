import { copyFragment, exportedText, type Flow, formatFlow } from '@millrace/flow';
import { Download } from 'lucide-react';
import { catalogue } from '../../stores/catalogue.ts';
import type { Command } from '../../stores/commands.ts';
import { contentsOf, useWorkspace } from '../../stores/workspace.ts';
import { downloadText } from '../../ui/index.ts';

export function exportFlow(flow: Flow, name: string): void {
  downloadText(exportedText(flow, useWorkspace.getState().flowId), `${name}.json`);
}

function selectedParts(): { processors: string[]; notes: string[] } {
  const { draft, selection } = useWorkspace.getState();
  return contentsOf(draft, selection);
}

/** Shown in the open flow's menu and in the command palette. They export what is on screen, applied or not. */
export const exportCommands: Command[] = [
  {
    label: 'Export flow',
    group: 'Flow',
    acts: false,
    icon: Download,
    run: () => {
      const { draft, flowId } = useWorkspace.getState();
      exportFlow(draft, flowId);
    },
  },
  {
    label: 'Export selection',
    group: 'Flow',
    acts: false,
    icon: Download,
    enabled: () => selectedParts().processors.length > 0,
    run: () => {
      const { draft, flowId } = useWorkspace.getState();
      downloadText(formatFlow(copyFragment(draft, selectedParts(), catalogue())), `${flowId}-selection.json`);
    },
  },
];
