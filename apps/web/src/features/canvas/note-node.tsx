import { updateNote } from '@millrace/flow';
import { type NodeProps, NodeResizer, type OnResize } from '@xyflow/react';
import { type ReactElement, useCallback, useEffect, useRef } from 'react';
import { edit } from '../../stores/draft/draft.ts';
import { useWorkspace } from '../../stores/workspace.ts';
import { Markdown } from '../../ui/index.ts';
import { useCanvas } from './canvas-store.ts';
import type { ShapeNode } from './elements.ts';
import { endGesture, resizeNote } from './gestures.ts';

export function writeNote(id: string, text: string): void {
  edit('Edit note', (flow) => updateNote(flow, id, { text }), { gesture: `note ${id}` });
}

function NoteEditor({ id, text }: { id: string; text: string }): ReactElement {
  const area = useRef<HTMLTextAreaElement>(null);
  useEffect(() => {
    // A menu that added the note holds the focus until it has closed.
    const timer = setTimeout(() => {
      area.current?.focus({ preventScroll: true });
      area.current?.setSelectionRange(area.current.value.length, area.current.value.length);
    });
    return () => clearTimeout(timer);
  }, []);
  return (
    <textarea
      ref={area}
      className="nodrag nowheel nopan"
      aria-label="Note"
      placeholder="Write in Markdown…"
      defaultValue={text}
      onChange={(event) => writeNote(id, event.target.value)}
      onBlur={() => useCanvas.setState({ writing: undefined })}
    />
  );
}

export function NoteNode({ data: { id }, selected }: NodeProps<ShapeNode>): ReactElement {
  const text = useWorkspace(({ draft }) => draft.layout?.notes?.[id]?.text ?? '');
  const writing = useCanvas((state) => state.writing === id);
  const resize = useCallback<OnResize>((_, box) => resizeNote(id, box), [id]);
  return (
    <>
      <div className="note">
        {writing ? (
          <NoteEditor id={id} text={text} />
        ) : text ? (
          <Markdown text={text} />
        ) : (
          <p className="muted">Double-click to write.</p>
        )}
      </div>
      {selected && <NodeResizer minWidth={128} minHeight={48} onResize={resize} onResizeEnd={endGesture} />}
    </>
  );
}
