import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['{packages,apps}/**/*.test.{ts,tsx}'],
    // Many tests start a real mongod or the real command line.
    testTimeout: 60_000,
    hookTimeout: 120_000,
  },
});
