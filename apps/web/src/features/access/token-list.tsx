import type { RouteResponse, TokenRequest } from '@millrace/flow/api';
import { Copy, Plus } from 'lucide-react';
import { type ReactElement, useState } from 'react';
import { api } from '../../api/client.ts';
import { invalidate, useApi } from '../../api/queries.ts';
import { copyText } from '../../components/records/field-menu.ts';
import {
  Badge,
  Button,
  confirm,
  Dialog,
  Field,
  Input,
  Pending,
  Segments,
  TimeAgo,
  toast,
  toastError,
  useAction,
} from '../../ui/index.ts';

const ROLES = [
  { value: 'viewer', label: 'Viewer' },
  { value: 'editor', label: 'Editor' },
] as const;
const ROLE_HELP = {
  viewer: 'Sees flows, records, history and metrics. Changes, starts, previews and tests nothing.',
  editor: "Does everything but manage tokens, and can use each flow's secrets.",
};

async function revoke(name: string): Promise<void> {
  const message = 'Whoever uses it is signed out at once. This cannot be undone.';
  if (!(await confirm({ title: `Revoke “${name}”?`, message, action: 'Revoke', danger: true }))) return;
  await api('revokeToken', { name });
  invalidate('listTokens', 'listAudit');
  toast(`Revoked “${name}”`);
}

function Copyable({ label, help, text }: { label: string; help: string; text: string }): ReactElement {
  return (
    <Field label={label} help={help}>
      {(control) => (
        <div className="row">
          <Input {...control} readOnly className="mono" value={text} onFocus={({ target }) => target.select()} />
          <Button
            icon={Copy}
            aria-label={`Copy the ${label.toLowerCase()}`}
            onClick={() => copyText(text, `the ${label.toLowerCase()}`)}
          />
        </div>
      )}
    </Field>
  );
}

function NewTokenDialog({ onClose }: { onClose: () => void }): ReactElement {
  const [{ name, role }, setRequest] = useState<TokenRequest>({ name: '', role: 'viewer' });
  const [data, setData] = useState<RouteResponse<'createToken'>>();
  const making = useAction(async () => {
    setData(await api('createToken', { body: { name: name.trim(), role } }));
    invalidate('listTokens', 'listAudit');
  });
  if (data) {
    const done = (
      <Button variant="primary" onClick={onClose}>
        Done
      </Button>
    );
    return (
      <Dialog
        key="made"
        title={`The token “${data.name}”`}
        description="Copy it now. It cannot be shown again."
        footer={done}
        onClose={onClose}
      >
        <div className="stack">
          <Copyable label="Token" help="For a program, which sends it as a bearer token." text={data.token} />
          <Copyable label="Sign-in link" help="For a person." text={`${location.origin}/#token=${data.token}`} />
        </div>
      </Dialog>
    );
  }
  const submitButton = (
    <Button type="submit" form="new-token" variant="primary" busy={making.isBusy} disabled={!name.trim()}>
      Make token
    </Button>
  );
  return (
    <Dialog title="New token" action={submitButton} onClose={onClose}>
      <form
        id="new-token"
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          making.run();
        }}
      >
        <Field
          label="Name"
          help="Who or what it is for. Versions and the audit list show it."
          error={making.error?.message}
        >
          {(control) => (
            <Input {...control} value={name} onChange={({ target }) => setRequest({ name: target.value, role })} />
          )}
        </Field>
        <Field label="Role" help={ROLE_HELP[role]}>
          {(control) => (
            <Segments
              {...control}
              value={role}
              options={ROLES}
              onChange={(chosen) => setRequest({ name, role: chosen })}
            />
          )}
        </Field>
      </form>
    </Dialog>
  );
}

export function TokenList(): ReactElement {
  const tokens = useApi('listTokens', {}, { gcTime: 0 });
  const [isMaking, setMaking] = useState(false);
  return (
    <section className="stack">
      <div className="row">
        <h2 className="grow">Tokens</h2>
        <Button variant="primary" icon={Plus} onClick={() => setMaking(true)}>
          New token
        </Button>
      </div>
      {!tokens.data && <Pending query={tokens} />}
      {tokens.data?.length === 0 && (
        <p className="muted">Give each person and program a token of its own, which you can revoke by itself.</p>
      )}
      {Boolean(tokens.data?.length) && (
        <table className="list-table" aria-label="Tokens">
          <thead>
            <tr>
              <th>Name</th>
              <th style={{ width: 132 }}>Role</th>
              <th style={{ width: 160 }}>Made</th>
              <th style={{ width: 112 }} aria-label="Actions" />
            </tr>
          </thead>
          <tbody>
            {tokens.data?.map(({ name, role, createdAt }) => (
              <tr key={name}>
                <td className="truncate">
                  <strong>{name}</strong>
                </td>
                <td>
                  <Badge tone={role === 'editor' ? 'accent' : 'neutral'}>
                    {role === 'editor' ? 'Editor' : 'Viewer'}
                  </Badge>
                </td>
                <td className="muted">
                  <TimeAgo time={createdAt} />
                </td>
                <td className="amount">
                  <Button small aria-label={`Revoke ${name}`} onClick={() => revoke(name).catch(toastError)}>
                    Revoke…
                  </Button>
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      )}
      {isMaking && <NewTokenDialog onClose={() => setMaking(false)} />}
    </section>
  );
}
