import { type LucideIcon, PanelRightClose } from 'lucide-react';
import type { ReactElement, ReactNode } from 'react';
import { isViewer } from '../../api/caller.ts';
import { TextBox } from '../../components/forms/text-box.tsx';
import { focusCanvas, setPanel } from '../../stores/panels.ts';
import { IconButton, MoreMenu } from '../../ui/index.ts';
import { selectionMenu } from '../canvas/canvas-commands.ts';

interface InspectorHeadProps {
  icon: ReactNode;
  title: ReactNode;
  subtitle: ReactNode;
  actions?: ReactNode;
  /** It is about the selection, and has its menu. */
  menu?: boolean;
}

export function InspectorHead({ icon, title, subtitle, actions, menu }: InspectorHeadProps): ReactElement {
  return (
    <div className="inspector-head">
      {icon}
      <div className="grow">
        {typeof title === 'string' ? (
          <h2 className="truncate" title={title}>
            {title}
          </h2>
        ) : (
          title
        )}
        <div className="caption row">{subtitle}</div>
      </div>
      <div className="inspector-actions">
        {actions}
        {menu && <MoreMenu label="More actions" items={selectionMenu} />}
        <IconButton
          icon={PanelRightClose}
          label="Hide the inspector"
          onClick={() => {
            setPanel('inspector', { open: false });
            focusCanvas();
          }}
        />
      </div>
    </div>
  );
}

export function PlainIcon({ icon: Icon }: { icon: LucideIcon }): ReactElement {
  return (
    <span className="type-icon muted" style={{ width: 32, height: 32 }}>
      <Icon size={16} />
    </span>
  );
}

/** A title that is edited in place. */
export function NameBox(props: {
  value: string;
  placeholder: string;
  onChange: (name: string, typing: boolean) => void;
}): ReactElement {
  return <TextBox {...props} className="name-box" disabled={isViewer()} aria-label="Name" />;
}

export function Section({
  title,
  aside,
  children,
}: {
  title: string;
  aside?: ReactNode;
  children: ReactNode;
}): ReactElement {
  return (
    <section className="inspector-section stack tight">
      <div className="row">
        <h3 className="grow">{title}</h3>
        {aside}
      </div>
      {children}
    </section>
  );
}

export function Figures({ figures }: { figures: [label: string, value: string][] }): ReactElement {
  return (
    <dl className="figures">
      {figures.map(([label, value]) => (
        <div key={label}>
          <dt className="caption truncate" title={label}>
            {label}
          </dt>
          <dd className="live truncate">{value}</dd>
        </div>
      ))}
    </dl>
  );
}
