import { expect, test } from 'vitest';
import { toFault } from './faults.ts';

const peer = { hosts: 'db:27017', secrets: [], reached: true };

test.each(['EPIPE', 'ERR_STREAM_DESTROYED'])(
  'a write to a socket that has ended, with %s, is a passing fault',
  (code) => {
    const error = Object.assign(new Error('This socket has been ended by the other party'), { code });
    expect(toFault(error, peer)).toMatchObject({ name: 'Fault', code: 'mongo_unreachable', passing: true });
  },
);

test('an error that is not of the network or the driver stays as it is', () => {
  const error = new TypeError('The list is closed');
  expect(toFault(error, peer)).toBe(error);
});
