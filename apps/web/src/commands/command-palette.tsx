import { Workflow } from 'lucide-react';
import type { ReactElement } from 'react';
import { navigate } from 'wouter/use-browser-location';
import { useApi } from '../api/queries.ts';
import { closeDialog } from '../app/dialogs.ts';
import { paths } from '../app/paths.ts';
import { processorItems } from '../catalogue/search-items.tsx';
import { Keys } from '../ui/index.ts';
import { focusCanvas } from '../workspace/panels.ts';
import { reveal, useWorkspace } from '../workspace/store.ts';
import { GROUPS, isEnabled, useCommands } from './command.ts';
import { type SearchItem, SearchList } from './search-list.tsx';

function useProcessorItems(): SearchItem[] {
  return processorItems(
    useWorkspace(({ draft }) => draft),
    (id) => {
      reveal(id);
      focusCanvas();
    },
  );
}

export function FindProcessor(): ReactElement {
  return (
    <SearchList
      label="Find a processor"
      placeholder="Find a processor by name, type or setting"
      sections={[{ heading: 'Processors', items: useProcessorItems() }]}
      onClose={closeDialog}
    />
  );
}

export function CommandPalette(): ReactElement {
  const commands = useCommands((state) => state.commands).filter(isEnabled);
  const flows = useApi('listFlows', {}).data ?? [];
  const processors = useProcessorItems();
  const sections = [
    ...GROUPS.map((heading) => ({
      heading,
      items: commands
        .filter(({ group }) => group === heading)
        .map(({ label, icon: Icon, keys, run }) => ({
          id: label,
          label,
          icon: <Icon size={16} />,
          aside: keys && <Keys keys={keys} />,
          run,
        })),
    })),
    { heading: 'Processors', items: processors, onSearch: true },
    {
      heading: 'Flows',
      items: flows.map(({ id, name }) => ({
        id,
        label: name,
        icon: <Workflow size={16} />,
        run: () => navigate(paths.flow(id)),
      })),
    },
  ];
  return (
    <SearchList
      label="Commands"
      placeholder="Search commands, processors and flows"
      sections={sections}
      onClose={closeDialog}
    />
  );
}
