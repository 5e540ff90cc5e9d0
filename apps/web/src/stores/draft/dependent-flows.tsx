import type { Consequences } from '@millrace/flow/api';
import { confirm, plural } from '../../ui/index.ts';

/** Asks first if a change to a sub-flow gives errors to flows that use it. */
export async function confirmBreaking(users: Consequences['users']): Promise<boolean> {
  const broken = users.filter(({ errors }) => errors.length > 0);
  if (broken.length === 0) return true;
  return confirm({
    title: `Break ${plural(broken.length, 'flow')} that ${broken.length === 1 ? 'uses' : 'use'} this one?`,
    message: (
      <div className="stack tight">
        {broken.map(({ id, name, errors: [first, ...others] }) => (
          <p key={id}>
            <strong>{name}</strong>: {first} {others.length > 0 && `And ${plural(others.length, 'more error')}.`}
          </p>
        ))}
        <p className="muted">A flow with an error cannot start. If it is running, it goes on as it was.</p>
      </div>
    ),
    action: 'Apply anyway',
    danger: true,
  });
}
