import type { FileSystem } from '../file-system.ts';
import { keyOf, realPathOf } from '../paths.ts';
import { seriesOf } from './roll-names.ts';
import type { WriteConfig } from './write-settings.ts';

/** Stands for an expression while the path is resolved. No value gives it, since `*` is escaped in values. */
const ANY = '*';
const UNFINISHED = /(\.rewrite)?\.partial$/;

const patterns = new WeakMap<WriteConfig, RegExp>();

function patternOf(config: WriteConfig, files: FileSystem): RegExp {
  const shape = config.path.parts.map((part) => (typeof part === 'string' ? part : ANY)).join('');
  const pieces = keyOf(realPathOf(files.resolve(shape), files)).split(ANY);
  const pattern = new RegExp(`^${pieces.map((it) => it.replace(/[^\w/]/g, '\\$&')).join('[^/\\\\]+')}$`);
  patterns.set(config, pattern);
  return pattern;
}

/** Whether a WriteFile with these settings may write the file, in whose folder's path there must be no links. */
export function writesFile(config: WriteConfig, files: FileSystem, file: string): boolean {
  const whole = file.replace(UNFINISHED, '');
  const name = config.mode === 'roll' ? seriesOf(whole)?.series : whole;
  return name !== undefined && (patterns.get(config) ?? patternOf(config, files)).test(keyOf(name));
}
