import '@fontsource-variable/inter/wght.css';
import '@fontsource-variable/jetbrains-mono/wght.css';
import './ui/styles/tokens.css';
import './ui/styles/base.css';
import './ui/styles/controls.css';
import './ui/styles/surfaces.css';
import './ui/styles/list.css';
import './components/records/records.css';
import './app/no-eval.ts';
import { StrictMode } from 'react';
import { createRoot } from 'react-dom/client';
import { App } from './app/app.tsx';
import { startSession } from './app/session.ts';
import { followTheme } from './app/theme.ts';
import { actOncePerGesture, followFocus, keepClicksOnTarget } from './ui/index.ts';

followTheme();
followFocus();
actOncePerGesture();
keepClicksOnTarget();
startSession();
createRoot(document.getElementById('root') as HTMLElement).render(
  <StrictMode>
    <App />
  </StrictMode>,
);
