import type { ReactElement } from 'react';

const APPLE = /Mac|iPhone|iPad/.test(navigator.platform);
const SYMBOLS: Record<string, string> = APPLE
  ? { Mod: '⌘', Shift: '⇧', Alt: '⌥', Escape: 'Esc', Delete: '⌫' }
  : { Mod: 'Ctrl', Escape: 'Esc' };

/** A shortcut such as `Mod+Shift+Z`, spelled for this platform. */
export function Keys({ keys }: { keys: string }): ReactElement {
  return (
    <span className="keys">
      {keys.split(/\+(?=.)/).map((key) => (
        <kbd key={key}>{SYMBOLS[key] ?? key}</kbd>
      ))}
    </span>
  );
}
