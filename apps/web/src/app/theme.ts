import { create } from 'zustand';
import { persist } from 'zustand/middleware';

export type Theme = 'system' | 'light' | 'dark';

export const useTheme = create<{ theme: Theme }>()(
  persist(() => ({ theme: 'system' as Theme }), { name: 'millrace.theme' }),
);

export function followTheme(): void {
  const system = matchMedia('(prefers-color-scheme: dark)');
  const show = (): void => {
    const { theme } = useTheme.getState();
    document.documentElement.dataset.theme = theme === 'system' ? (system.matches ? 'dark' : 'light') : theme;
  };
  system.addEventListener('change', show);
  useTheme.subscribe(show);
  show();
}
