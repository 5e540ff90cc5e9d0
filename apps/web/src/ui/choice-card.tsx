import type { ReactElement, ReactNode } from 'react';

interface ChoiceCardProps {
  /** The same for all cards of one choice. */
  name: string;
  title: string;
  checked: boolean;
  onChoose: () => void;
  children: ReactNode;
}

/** A radio button with room to say what it means. */
export function ChoiceCard({ name, title, checked, onChoose, children }: ChoiceCardProps): ReactElement {
  return (
    <label className="choice-card">
      <input type="radio" name={name} checked={checked} onChange={onChoose} />
      <span>
        <strong>{title}</strong>
        <span className="caption">{children}</span>
      </span>
    </label>
  );
}
