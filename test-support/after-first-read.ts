import { onTestFinished, vi } from 'vitest';
import { KeyFinder } from '../packages/processors/src/mongo/client/key-finder.ts';

/** Lets someone else write between MongoStore's read and its write. */
export function afterFirstRead(write: () => Promise<unknown>): void {
  const { find } = KeyFinder.prototype;
  const spy = vi.spyOn(KeyFinder.prototype, 'find').mockImplementationOnce(async function (this: KeyFinder, ...given) {
    const found = await find.apply(this, given);
    await write();
    return found;
  });
  onTestFinished(() => spy.mockRestore());
}
