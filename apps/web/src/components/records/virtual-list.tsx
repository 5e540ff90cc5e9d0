import { useVirtualizer } from '@tanstack/react-virtual';
import { type ReactElement, type ReactNode, useRef } from 'react';

interface VirtualListProps<Item> {
  label: string;
  items: Item[];
  /** A first guess; each line is measured. */
  lineHeight: number;
  children: (item: Item) => ReactNode;
}

/** A scrolling list that draws only the lines in view. */
export function VirtualList<Item>({ label, items, lineHeight, children }: VirtualListProps<Item>): ReactElement {
  const scroller = useRef<HTMLElement>(null);
  const virtual = useVirtualizer({
    count: items.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => lineHeight,
    overscan: 16,
    paddingStart: 4,
    paddingEnd: 4,
    useFlushSync: false,
  });
  const lines = virtual.getVirtualItems();
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it.
    <section ref={scroller} className="record-scroller" aria-label={label} tabIndex={0}>
      <div style={{ height: virtual.getTotalSize(), paddingTop: lines[0]?.start }}>
        {lines.map(({ index }) => (
          <div key={index} ref={virtual.measureElement} data-index={index}>
            {children(items[index] as Item)}
          </div>
        ))}
      </div>
    </section>
  );
}
