import { Workflow } from 'lucide-react';
import type { ReactElement } from 'react';
import { navigate } from 'wouter/use-browser-location';
import { useApi } from '../../api/queries.ts';
import { processorItems } from '../../components/search/search-items.tsx';
import { type SearchItem, SearchList } from '../../components/search/search-list.tsx';
import { GROUPS, isEnabled, useCommands } from '../../stores/commands.ts';
import { closeDialog } from '../../stores/dialogs.ts';
import { focusCanvas } from '../../stores/panels.ts';
import { paths } from '../../stores/paths.ts';
import { reveal, useWorkspace } from '../../stores/workspace.ts';
import { Keys } from '../../ui/index.ts';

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
