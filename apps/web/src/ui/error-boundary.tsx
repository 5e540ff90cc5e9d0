import { Bug } from 'lucide-react';
import { Component, type ReactNode } from 'react';
import { Button } from './button.tsx';
import { EmptyState } from './feedback.tsx';

/** Keeps an error in one part of the editor from blanking the rest. */
export class ErrorBoundary extends Component<{ children: ReactNode }, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error): { error: Error } {
    return { error };
  }

  override render(): ReactNode {
    if (!this.state.error) return this.props.children;
    return (
      <EmptyState
        icon={Bug}
        title="This view could not be shown"
        action={<Button onClick={() => location.reload()}>Reload</Button>}
      >
        Your edits are kept. {this.state.error.message}
      </EmptyState>
    );
  }
}
