import { type Flow, formatFlow, isError, movedProcessors, type Problem } from '@millrace/flow';
import type { Consequences } from '@millrace/flow/api';
import type { SavedFlow } from './flow-folder.ts';
import type { ServedFlows } from './served-flows.ts';
import { following } from './sub-flows/users.ts';

/** What saving a draft would do besides: to the flows that use it, and to the records that wait. */
export async function consequencesOf(flows: ServedFlows, saved: SavedFlow, draft: Flow): Promise<Consequences> {
  const errors = ({ problems }: { problems: Problem[] }): string[] => problems.filter(isError).map((it) => it.message);
  const users: Consequences['users'] = [];
  for (const { saved: user } of await flows.folder.list()) {
    if (!user?.subFlows.has(saved.file) || user.id === saved.id) continue;
    const followed = following(user, saved, draft);
    const before = errors(await flows.prepare(user));
    const after = errors(await flows.prepare(user, followed, new Map([[saved.file, draft]])));
    users.push({
      id: user.id,
      name: user.flow.name,
      isUpdated: formatFlow(followed) !== formatFlow(user.flow),
      errors: after.filter((message) => !before.includes(message)),
    });
  }
  const moves = movedProcessors((await flows.prepare(saved)).bound, (await flows.prepare(saved, draft)).bound);
  return { users, moved: [...moves.keys()] };
}
