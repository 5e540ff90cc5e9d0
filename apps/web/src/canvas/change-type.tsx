import { changeProcessorType, isFed, own, type ProcessorType, updateProcessor } from '@millrace/flow';
import type { ReactElement } from 'react';
import { create } from 'zustand';
import { inWords, nameFor, processorName, processorType } from '../catalogue/catalogue.ts';
import { typeSections } from '../catalogue/search-items.tsx';
import { SearchList } from '../commands/search-list.tsx';
import { edit } from '../workspace/draft.ts';
import { useWorkspace } from '../workspace/store.ts';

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
  const isNamedAfterType = processor.name?.replace(/ \d+$/, '') === inWords(processor.type);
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
