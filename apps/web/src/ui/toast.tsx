import { CircleAlert, CircleCheck, X } from 'lucide-react';
import type { ReactElement } from 'react';
import { create } from 'zustand';
import { Button } from './button.tsx';

interface Toast {
  message: string;
  failed?: boolean;
  action?: { label: string; run: () => void };
}

const useToasts = create<{ toasts: Toast[] }>(() => ({ toasts: [] }));

function dismiss(gone: Toast): void {
  useToasts.setState(({ toasts }) => ({ toasts: toasts.filter((shown) => shown !== gone) }));
}

function show(added: Toast): void {
  useToasts.setState(({ toasts }) => ({
    toasts: [
      ...toasts.filter(({ message, failed, action }) => (failed || action) && message !== added.message).slice(-2),
      added,
    ],
  }));
  setTimeout(() => dismiss(added), added.failed || added.action ? 10_000 : 3000);
}

/** Says that something was done. */
export function toast(message: string, action?: Toast['action']): void {
  show({ message, action });
}

/** Says why something failed: `api(...).catch(toastError)`. */
export function toastError(error: unknown): void {
  show({ message: error instanceof Error ? error.message : String(error), failed: true });
}

export function ToastHost(): ReactElement {
  const { toasts } = useToasts();
  return (
    <section className="toasts" aria-label="Notifications" aria-live="polite">
      {toasts.map((shown) => (
        <div key={shown.message} className="floating toast" data-tone={shown.failed ? 'danger' : 'ok'}>
          {shown.failed ? <CircleAlert size={16} /> : <CircleCheck size={16} />}
          <span className="grow">{shown.message}</span>
          {shown.action && (
            <Button
              small
              onClick={() => {
                dismiss(shown);
                shown.action?.run();
              }}
            >
              {shown.action.label}
            </Button>
          )}
          <Button
            variant="ghost"
            small
            className="icon-only"
            icon={X}
            aria-label="Dismiss"
            onClick={() => dismiss(shown)}
          />
        </div>
      ))}
    </section>
  );
}
