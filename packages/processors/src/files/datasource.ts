import { existsSync } from 'node:fs';
import type { DatasourceDeclaration } from '@millrace/sdk/kit/crawl/capability';
import { resolveAny } from '@millrace/sdk/kit/files/any-files';
import { isRemote } from '@millrace/sdk/kit/files/remote/addresses';

export function folderDatasource(path: string): DatasourceDeclaration {
  return {
    type: 'folder',
    properties: { startLinks: [path] },
    addresses: async ({ resolvePath }) => ({
      idOf: (text) => resolveAny(text, { resolvePath }),
      whyUnknown: async (file) =>
        isRemote(file) || existsSync(file)
          ? `No run has met it. Either it is newer than the last run, or ${path} does not match it, or it is hidden, temporary or of an unknown format.`
          : 'There is no such file, and no run has met one.',
    }),
  };
}
