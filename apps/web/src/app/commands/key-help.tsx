import type { ReactElement } from 'react';
import { GROUPS, useCommands } from '../../stores/commands.ts';
import { closeDialog } from '../../stores/dialogs.ts';
import { Dialog, Keys } from '../../ui/index.ts';

/** What the canvas does with keys that are not commands. */
const GESTURES = [
  { group: 'Canvas', label: 'Follow connections', keys: '←+→+↑+↓' },
  { group: 'Arrange', label: 'Move the selection', keys: 'Shift+Arrows' },
  { group: 'View', label: 'Pan', keys: 'Space+Drag' },
  { group: 'View', label: 'Zoom', keys: 'Mod+Scroll' },
];

export function KeyHelp(): ReactElement {
  const commands = useCommands((state) => state.commands).flatMap(({ group, label, keys }) =>
    keys ? { group, label, keys } : [],
  );
  const inFlow = commands.some(({ group }) => group === 'Canvas');
  const rows = inFlow ? [...commands, ...GESTURES] : commands;
  return (
    <Dialog
      size="medium"
      title="Keyboard shortcuts"
      description={
        inFlow ? 'Single keys act while the canvas has the focus.' : 'Open a flow to see those of the canvas.'
      }
      onClose={closeDialog}
    >
      <div className="key-help">
        {GROUPS.filter((heading) => rows.some(({ group }) => group === heading)).map((heading) => (
          <section key={heading}>
            <h3>{heading}</h3>
            <ul>
              {rows
                .filter(({ group }) => group === heading)
                .map(({ label, keys }) => (
                  <li key={label} className="row">
                    <span className="grow">{label}</span>
                    <Keys keys={keys} />
                  </li>
                ))}
            </ul>
          </section>
        ))}
      </div>
    </Dialog>
  );
}
