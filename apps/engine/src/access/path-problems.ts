import { isAbsolute, resolve, sep } from 'node:path';
import { type Catalogue, errorAt, type Flow, leavesOf, type Problem, partsOf } from '@millrace/flow';
import { isUrl } from '@millrace/sdk';
import { type Confinement, refusalOf } from './confinement.ts';

/** The MongoDB driver opens these by itself: read as a URL's query, from the working directory, with `..` left in. */
function filesInUri(uri: string): string[] {
  if (!/^\s*mongodb.*\?/is.test(uri)) return [];
  const options = [...new URL(uri.slice(uri.indexOf('?')), 'mongodb://host/').searchParams];
  const files = options.flatMap(([name, file]) => (/file$/i.test(name) ? file : []));
  return files.map((file) => (isAbsolute(file) ? file : process.cwd() + sep + file));
}

function filesIn({ value, schema }: ReturnType<typeof leavesOf>[number], folder: string): string[] {
  if (typeof value !== 'string' || value === '-') return [];
  if (schema.hint('widget') === 'filePath') return isUrl(value) ? [] : [resolve(folder, value)];
  return schema.hint('widget') === 'uri' ? filesInUri(value) : [];
}

/** The settings that name a file which the flow may not touch. Paths that only a run finds are checked then. */
export function pathProblems(bound: Flow, catalogue: Catalogue, folder: string, confinement: Confinement): Problem[] {
  return partsOf(bound, catalogue).flatMap((part) => {
    const { section, id, item, label } = part;
    if ('disabled' in item && item.disabled) return [];
    return leavesOf(part).flatMap((leaf) =>
      filesIn(leaf, folder)
        .flatMap((file) => refusalOf(file, confinement) ?? [])
        .map(({ code, message }) => errorAt([section, id, 'config', ...leaf.path], code, `${label}: ${message}`)),
    );
  });
}
