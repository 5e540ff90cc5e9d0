import { changeProcessorType, isFed, own, type ProcessorType, updateProcessor } from '@millrace/flow';
import type { ReactElement } from 'react';
import { create } from 'zustand';
import { typeSections } from '../../components/search/search-items.tsx';
import { SearchList } from '../../components/search/search-list.tsx';
import { humanize, nameFor, processorName, processorType } from '../../stores/catalogue.ts';
import { edit } from '../../stores/draft/draft.ts';
import { useWorkspace } from '../../stores/workspace.ts';

const useRetyped = create<string | undefined>(() => undefined);

/** Asks what type one of the open flow's processors is to become. */
export function askForType(id: string | undefined): void {
  useRetyped.setState(id, true);
}

export function ChangeType(): ReactElement | null {
  const id = useRetyped();
  const { draft } = useWorkspace.getState();
  const processor = id === undefined ? undefined : own(draft.processors, id);
  if (id === undefined || !processor) return null;
  const isNamedAfterType = processor.name?.replace(/ \d+$/, '') === humanize(processor.type);
  const change = (type: ProcessorType): void =>
    edit('Change type', (flow) => {
      const changed = changeProcessorType(flow, id, type, processorType(processor.type));
      return isNamedAfterType ? updateProcessor(changed, id, { name: nameFor(type.type, flow.processors) }) : changed;
    });
  return (
    <SearchList
      label="Change type"
      placeholder={`Change “${processorName(draft, id)}” to…`}
      sections={typeSections(
        change,
        ({ type, form }) => type !== processor.type && !(form === 'source' && isFed(draft, id)),
      )}
      onClose={() => askForType(undefined)}
    />
  );
}
