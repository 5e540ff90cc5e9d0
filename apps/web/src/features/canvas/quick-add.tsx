import type { ReactElement } from 'react';
import { processorItems, typeSections } from '../../components/search/search-items.tsx';
import { SearchList } from '../../components/search/search-list.tsx';
import { processorName } from '../../stores/catalogue.ts';
import { edit } from '../../stores/draft/draft.ts';
import { useWorkspace } from '../../stores/workspace.ts';
import { addAt, addBesideSelection, connectTo, placeAfter } from './adding.ts';
import { currentScene, useCanvas } from './canvas-store.ts';

const SIZE = { width: 340, height: 368, margin: 12 };

/** The search for a processor to add, or to connect to, opened where it will go. */
export function QuickAdd(): ReactElement | null {
  const request = useCanvas((state) => state.quickAdd);
  if (!request) return null;
  const { outlet, at } = request;
  const { draft } = useWorkspace.getState();
  const place = at ?? placeAfter(outlet);
  const { x = 0, y = 0 } = useCanvas.getState().view?.flowToScreenPosition(place) ?? {};
  const within = (start: number, length: number, room: number): number =>
    Math.max(SIZE.margin, Math.min(start, room - length - SIZE.margin));
  const sections = typeSections(
    (type) => (outlet || at ? addAt(type, place, { outlet }) : addBesideSelection(type)),
    ({ form }) => !outlet || form !== 'source',
  );
  if (outlet) {
    const { shapes } = currentScene();
    const items = processorItems(draft, (to) => edit('Connect', (flow) => connectTo(flow, outlet, to)));
    sections.push({
      heading: 'Already in this flow',
      items: items.filter(
        ({ id }) => shapes.get(id)?.inputs.length !== 0 && (id !== outlet.from || outlet.relationship === 'failure'),
      ),
    });
  }
  return (
    <SearchList
      label={outlet ? `Connect ${outlet.relationship} of ${processorName(draft, outlet.from)}` : 'Add a processor'}
      placeholder={outlet ? `Connect “${outlet.relationship}” to…` : 'Add a processor…'}
      sections={sections}
      at={{ left: within(x, SIZE.width, innerWidth), top: within(y, SIZE.height, innerHeight) }}
      onClose={() => useCanvas.setState({ quickAdd: undefined })}
    />
  );
}
