import { readlinkSync, realpathSync } from 'node:fs';
import path from 'node:path';
import { Fault, PRIVATE_PATH } from '@millrace/sdk';

/** As many links as Linux follows. */
const MOST_LINKS = 40;

/** Where flows may touch files. It is plain data, so that it can go to other threads. Paths have no links in them. */
export interface Confinement {
  allowed: string[];
  /** The engine's own files, which stay closed even inside what is allowed. */
  closed: string[];
}

function attempt(ask: () => string): string | undefined {
  try {
    return ask();
  } catch {
    return undefined;
  }
}

/** Where an absolute path leads, even if its end, or the end of a link in it, has yet to be made. */
function destinationOf(file: string, links = { left: MOST_LINKS }): string {
  const real = attempt(() => realpathSync.native(file));
  if (real !== undefined || file === path.dirname(file)) return real ?? file;
  const place = path.join(destinationOf(path.dirname(file), links), path.basename(file));
  const target = attempt(() => readlinkSync(place));
  if (target === undefined || links.left-- <= 0) return place;
  // Not `resolve`: a `..` after a link goes up from where the link leads.
  return destinationOf(path.isAbsolute(target) ? target : `${path.dirname(place)}${path.sep}${target}`, links);
}

function isUnder(folder: string, file: string): boolean {
  return file === folder || file.startsWith(folder.endsWith(path.sep) ? folder : folder + path.sep);
}

export function confineTo(allowed: string[], closed: string[]): Confinement {
  const real = (file: string): string => destinationOf(path.resolve(file));
  return { allowed: allowed.map(real), closed: closed.map(real) };
}

/** The one place that decides whether a flow may touch an absolute path. Answers why not. */
export function refusalOf(file: string, confinement: Confinement | undefined): Fault | undefined {
  if (!confinement) return undefined;
  const destination = destinationOf(file);
  if (confinement.closed.some((closed) => isUnder(closed, destination))) {
    const what = "the engine's own files, such as its data folder, which no flow may touch";
    return new Fault(PRIVATE_PATH, `${file} is among ${what}. Choose another path.`);
  }
  if (confinement.allowed.some((allowed) => isUnder(allowed, destination))) return undefined;
  const advice = 'Choose a path inside it, or start "millrace serve" with --allow-path and the folder.';
  return new Fault('path_not_allowed', `${file} leads outside the served folder. ${advice}`);
}

/** Makes a flow's paths absolute, and throws for one that it may not touch. */
export function pathResolver(folder: string, confinement: Confinement | undefined): (given: string) => string {
  return (given) => {
    const file = path.resolve(folder, given);
    const refusal = refusalOf(file, confinement);
    if (refusal) throw refusal;
    return file;
  };
}
