import { type ReactElement, useState } from 'react';
import type { ApiError } from '../api/client.ts';
import { Banner, Button, Field, Input, useAction, usePageTitle } from '../ui/index.ts';
import { signIn, tokenIn } from './session.ts';

function Reason({ refusal: { code, message } }: { refusal: ApiError }): ReactElement | null {
  if (code === 'not_signed_in') return null;
  const goOn = code === 'other_caller' && (
    <Button small onClick={() => location.reload()}>
      Continue
    </Button>
  );
  return (
    <Banner inset tone="warn" actions={goOn}>
      {message}
    </Banner>
  );
}

export function SignInScreen({ refusal }: { refusal: ApiError }): ReactElement {
  const [link, setLink] = useState('');
  const signingIn = useAction(() => signIn(tokenIn(link) ?? link.trim()));
  usePageTitle('Sign in');
  return (
    <main className="sign-in">
      <form
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          signingIn.run();
        }}
      >
        <img src="/logo.svg" alt="" width={36} height={36} />
        <div>
          <h1>Sign in to Millrace</h1>
          <p className="muted">
            Open the link that <code>millrace serve</code> printed in its terminal, or paste it here. A link or token
            that you were given works too.
          </p>
        </div>
        <Reason refusal={refusal} />
        <Field label="Sign-in link" error={signingIn.error?.message}>
          {(control) => (
            <Input
              {...control}
              className="mono"
              placeholder={`${location.origin}/#token=…`}
              value={link}
              onChange={(event) => setLink(event.target.value)}
            />
          )}
        </Field>
        <Button type="submit" variant="primary" busy={signingIn.isBusy} disabled={!link.trim()}>
          Sign in
        </Button>
      </form>
    </main>
  );
}
