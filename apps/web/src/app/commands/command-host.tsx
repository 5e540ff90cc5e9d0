import { Command as CommandIcon, Keyboard, Upload } from 'lucide-react';
import { type ReactElement, useEffect } from 'react';
import { navigate } from 'wouter/use-browser-location';
import { type Command, useOfferCommands } from '../../stores/commands.ts';
import { openDialog, useOpenDialog } from '../../stores/dialogs.ts';
import { SCREENS, THEMES } from '../rail.tsx';
import { useTheme } from '../theme.ts';
import { CommandPalette, FindProcessor } from './command-palette.tsx';
import { KeyHelp } from './key-help.tsx';
import { noteTabbing, runShortcut } from './shortcuts.ts';

const APP_COMMANDS: Command[] = [
  {
    label: 'Show all commands',
    group: 'General',
    icon: CommandIcon,
    keys: 'Mod+K',
    scope: 'always',
    run: () => openDialog('commands'),
  },
  {
    label: 'Keyboard shortcuts',
    group: 'General',
    icon: Keyboard,
    keys: '?',
    scope: 'page',
    run: () => openDialog('keys'),
  },
  { label: 'Import a flow', group: 'General', icon: Upload, acts: true, run: () => openDialog('import') },
  ...SCREENS.map(
    ({ label, icon, path }): Command => ({
      label: `Go to ${label}`,
      group: 'General',
      icon,
      run: () => navigate(path),
    }),
  ),
  ...THEMES.map(
    ({ label, icon, theme }): Command => ({
      label: `${label} theme`,
      group: 'View',
      icon,
      run: () => useTheme.setState({ theme }),
    }),
  ),
];

/** Listens for shortcuts, and shows the dialogs that list commands. */
export function CommandHost(): ReactElement | null {
  const dialog = useOpenDialog();
  useOfferCommands(APP_COMMANDS);
  useEffect(() => {
    const listening = new AbortController();
    addEventListener('keydown', runShortcut, listening);
    for (const type of ['keydown', 'pointerdown'])
      addEventListener(type, noteTabbing, { capture: true, signal: listening.signal });
    return () => listening.abort();
  }, []);
  if (dialog === 'commands') return <CommandPalette />;
  if (dialog === 'find') return <FindProcessor />;
  return dialog === 'keys' ? <KeyHelp /> : null;
}
