import { lazy, type ReactElement, Suspense } from 'react';

const Renderer = lazy(() => import('react-markdown'));

/** HTML in the text is shown as text, and images are not fetched. */
export function Markdown({ text }: { text: string }): ReactElement {
  return (
    <div className="markdown">
      <Suspense>
        <Renderer
          components={{
            img: ({ alt }) => <span>{alt}</span>,
            a: ({ href, children }) => (
              <a href={href || undefined} target="_blank" rel="noreferrer">
                {children}
              </a>
            ),
          }}
        >
          {text}
        </Renderer>
      </Suspense>
    </div>
  );
}
