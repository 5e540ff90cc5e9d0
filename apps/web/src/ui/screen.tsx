import { type ReactElement, type ReactNode, useEffect } from 'react';

export function usePageTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · Millrace`;
  }, [title]);
}

/** A whole screen beside the rail: a header with its title and actions, and a body that scrolls. */
export function Screen({
  title,
  actions,
  children,
}: {
  title: string;
  actions?: ReactNode;
  children?: ReactNode;
}): ReactElement {
  usePageTitle(title);
  return (
    <div className="screen">
      <div className="screen-header">
        <h1 className="grow truncate" tabIndex={-1}>
          {title}
        </h1>
        {actions}
      </div>
      <div className="screen-body">{children}</div>
    </div>
  );
}
