import {
  Check,
  Command,
  Keyboard,
  KeyRound,
  ListTree,
  type LucideIcon,
  Monitor,
  Moon,
  Plug,
  Radar,
  Route,
  Server,
  Sun,
  Workflow,
} from 'lucide-react';
import type { ReactElement } from 'react';
import { Link, useLocation } from 'wouter';
import { openDialog } from '../stores/dialogs.ts';
import { paths } from '../stores/paths.ts';
import { IconButton, Menu, Tooltip } from '../ui/index.ts';
import { type Theme, useTheme } from './theme.ts';

export const SCREENS: { label: string; path: string; icon: LucideIcon; within: RegExp }[] = [
  { label: 'Flows', path: paths.flows, icon: Workflow, within: /^\/($|flows)/ },
  { label: 'Provenance', path: paths.provenance(), icon: Route, within: /^\/provenance/ },
  { label: 'Crawls', path: paths.crawls(), icon: Radar, within: /^\/crawls/ },
  { label: 'Streams', path: paths.streams, icon: ListTree, within: /^\/streams/ },
  { label: 'Services', path: paths.services, icon: Plug, within: /^\/services/ },
  { label: 'Workers', path: paths.workers, icon: Server, within: /^\/workers/ },
  { label: 'Access', path: paths.access, icon: KeyRound, within: /^\/access/ },
];

export const THEMES: { theme: Theme; label: string; icon: LucideIcon }[] = [
  { theme: 'system', label: 'System', icon: Monitor },
  { theme: 'light', label: 'Light', icon: Sun },
  { theme: 'dark', label: 'Dark', icon: Moon },
];

export function Rail(): ReactElement {
  const [location] = useLocation();
  const chosen = useTheme((state) => state.theme);
  return (
    <nav className="rail" aria-label="Screens">
      <img src="/logo.svg" alt="Millrace" width={28} height={28} />
      {SCREENS.map(({ label, path, icon: Icon, within }) => (
        <Tooltip key={path} content={label} side="right">
          <Link
            href={path}
            className="rail-link"
            aria-label={label}
            aria-current={within.test(location) ? 'page' : undefined}
          >
            <Icon size={18} />
          </Link>
        </Tooltip>
      ))}
      <span className="grow" />
      <IconButton icon={Command} label="Commands" keys="Mod+K" onClick={() => openDialog('commands')} />
      <IconButton icon={Keyboard} label="Keyboard shortcuts" keys="?" onClick={() => openDialog('keys')} />
      <Menu
        side="right"
        items={THEMES.map(({ theme, label, icon }) => ({
          label,
          icon: theme === chosen ? Check : icon,
          onSelect: () => useTheme.setState({ theme }),
        }))}
      >
        <IconButton icon={THEMES.find(({ theme }) => theme === chosen)?.icon ?? Monitor} label="Theme" />
      </Menu>
    </nav>
  );
}
