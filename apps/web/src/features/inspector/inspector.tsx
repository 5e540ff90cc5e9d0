import './inspector.css';
import { connectionQueue, updateGroup } from '@millrace/flow';
import { BoxSelect, ChevronsDownUp, ChevronsUpDown, Layers, StickyNote } from 'lucide-react';
import type { ReactElement } from 'react';
import { isViewer } from '../../api/caller.ts';
import { type Command, isEnabled } from '../../stores/commands.ts';
import { edit } from '../../stores/draft/draft.ts';
import { selectionSize, useWorkspace } from '../../stores/workspace.ts';
import { Button, Field, plural, TextArea } from '../../ui/index.ts';
import { toggleFolded } from '../canvas/arranging.ts';
import { canvasCommands as commands } from '../canvas/canvas-commands.ts';
import { writeNote } from '../canvas/note-node.tsx';
import { ConnectionInspector } from './connection-inspector.tsx';
import { FlowInspector } from './flow-inspector.tsx';
import { InspectorHead, NameBox, PlainIcon, Section } from './parts.tsx';
import { ProcessorInspector } from './processor-inspector.tsx';

function Actions({
  title,
  offered,
}: {
  title: string;
  offered: Pick<Command, 'label' | 'icon' | 'enabled' | 'run'>[];
}): ReactElement {
  return (
    <Section title={title}>
      <div className="action-grid">
        {offered.map((command) => (
          <Button key={command.label} icon={command.icon} disabled={!isEnabled(command)} onClick={() => command.run()}>
            {command.label}
          </Button>
        ))}
      </div>
    </Section>
  );
}

/** The settings of what is selected, or with nothing selected those of the flow. */
export function Inspector(): ReactElement {
  const selection = useWorkspace((state) => state.selection);
  const draft = useWorkspace((state) => state.draft);
  const size = selectionSize(selection);
  if (size > 1) {
    return (
      <>
        <InspectorHead
          menu
          icon={<PlainIcon icon={BoxSelect} />}
          title={`${size} selected`}
          subtitle={plural(selection.processors.length, 'processor')}
        />
        <div className="inspector-body scrolls stack">
          <Actions
            title="Arrange"
            offered={[
              commands.alignTop,
              commands.alignLeft,
              commands.spaceAcross,
              commands.spaceDown,
              commands.tidy,
              commands.group,
              commands.makeSubFlow,
            ]}
          />
          <Actions title="Edit" offered={[commands.copy, commands.duplicate, commands.delete]} />
        </div>
      </>
    );
  }

  const [id = ''] = Object.values(selection).flat();
  const processor = selection.processors.length > 0 && draft.processors[id];
  if (processor) return <ProcessorInspector key={id} id={id} processor={processor} />;

  const connection =
    selection.connections.length > 0 && draft.connections.find((candidate) => connectionQueue(candidate) === id);
  if (connection) return <ConnectionInspector key={id} connection={connection} />;

  const group = selection.groups.length > 0 && draft.layout?.groups?.[id];
  if (group) {
    const rename = (name: string, typing: boolean): void =>
      edit('Rename group', (flow) => updateGroup(flow, id, { name }), { gesture: `group ${id}`, typing });
    const fold = {
      label: group.folded ? 'Unfold' : 'Fold',
      icon: group.folded ? ChevronsUpDown : ChevronsDownUp,
      run: () => toggleFolded(id),
    };
    return (
      <>
        <InspectorHead
          menu
          icon={<PlainIcon icon={Layers} />}
          title={<NameBox value={group.name} placeholder="Group" onChange={rename} />}
          subtitle={`Group of ${plural(group.processors.length, 'processor')}`}
        />
        <div className="inspector-body scrolls stack">
          <Actions
            title="Arrange"
            offered={[fold, commands.ungroup, commands.tidy, commands.duplicate, commands.makeSubFlow]}
          />
        </div>
      </>
    );
  }

  const note = selection.notes.length > 0 && draft.layout?.notes?.[id];
  if (!note) return <FlowInspector />;
  return (
    <>
      <InspectorHead menu icon={<PlainIcon icon={StickyNote} />} title="Note" subtitle="Shown on the canvas" />
      <div className="inspector-body scrolls stack">
        <Field label="Text" help="Markdown: # heading, **bold**, - list, [link](https://…).">
          {(control) => (
            <TextArea
              {...control}
              rows={12}
              disabled={isViewer()}
              value={note.text}
              onChange={({ target }) => writeNote(id, target.value)}
            />
          )}
        </Field>
      </div>
    </>
  );
}
