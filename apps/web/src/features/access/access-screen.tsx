import './access.css';
import { LogOut } from 'lucide-react';
import type { ReactElement } from 'react';
import { caller, describeCaller, isViewer } from '../../api/caller.ts';
import { api } from '../../api/client.ts';
import { Button, Screen, toastError } from '../../ui/index.ts';
import { AuditList } from './audit-list.tsx';
import { TokenList } from './token-list.tsx';

const signOut = (): unknown => api('signOut').then(() => location.reload(), toastError);

export default function AccessScreen(): ReactElement {
  const { role } = caller;
  const actions = (
    <>
      <span className="muted">Signed in as {describeCaller()}</span>
      <Button icon={LogOut} onClick={signOut}>
        Sign out
      </Button>
    </>
  );
  return (
    <Screen title="Access" actions={actions}>
      <div className="list-page access-page stack">
        {role === 'owner' ? (
          <TokenList />
        ) : (
          <p className="muted">
            Tokens are made by the owner, who signs in with the link that <code>millrace serve</code> printed.
            {isViewer() && ' The audit list is for editors.'}
          </p>
        )}
        {!isViewer() && <AuditList />}
      </div>
    </Screen>
  );
}
