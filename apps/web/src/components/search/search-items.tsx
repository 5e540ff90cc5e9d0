import type { Flow, ProcessorType } from '@millrace/flow';
import { CATEGORIES, catalogue, processorName, processorType } from '../../stores/catalogue.ts';
import { keySettings } from '../../stores/key-settings.ts';
import { TypeIcon } from '../type-icon.tsx';
import type { SearchItem, SearchSection } from './search-list.tsx';

/** A flow's processors, to search among. */
export function processorItems(flow: Flow, choose: (id: string) => void): SearchItem[] {
  return Object.entries(flow.processors).map(([id, processor]) => {
    const type = processorType(processor.type);
    return {
      id,
      label: processorName(flow, id),
      keywords: [id],
      detail: [processor.type, keySettings(flow, processor, type)].filter(Boolean).join(' · '),
      icon: <TypeIcon type={type} />,
      run: () => choose(id),
    };
  });
}

/** The processor types by category, to search among. */
export function typeSections(
  choose: (type: ProcessorType) => void,
  fits: (type: ProcessorType) => boolean = () => true,
): SearchSection[] {
  return Object.entries(CATEGORIES).map(([category, heading]) => ({
    heading,
    items: catalogue()
      .processors.filter((type) => type.category === category && fits(type))
      .map((type) => ({
        id: type.type,
        label: type.type,
        keywords: type.keywords,
        detail: type.summary,
        icon: <TypeIcon type={type} />,
        run: () => choose(type),
      })),
  }));
}
