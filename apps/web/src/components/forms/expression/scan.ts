export type Token = 'brace' | 'function' | 'name' | 'string' | 'number' | 'punctuation' | 'comment' | null;

export interface ScanState {
  /** How many `${` are open. */
  depth: number;
  /** The text is a RecordPath. It is told from the first characters. */
  isPath?: boolean;
}

const PATH_START = /^\s*(\/|\.\.?(\/|$| *[=!<>])|[a-zA-Z]\w*\()/;
const CODE: [RegExp, Token][] = [
  [/^\s+/, null],
  [/^('([^'\\]|\\.)*'?|"([^"\\]|\\.)*"?)/, 'string'],
  [/^[a-zA-Z]\w*(?=\s*\()/, 'function'],
  [/^(-?\d+(\.\d+)?|true|false|null)\b/, 'number'],
  [/^[^\s$|{}()[\],:;/*'"#=!<>]+/, 'name'],
  [/^#(?!\{).*/, 'comment'],
];

/** The length and kind of the token that `rest` starts with. It only colours text: the engine does the parsing. */
export function scan(rest: string, state: ScanState, allowsPath: boolean): [length: number, token: Token] {
  state.isPath ??= allowsPath && PATH_START.test(rest) && !rest.includes('${');
  if (rest.startsWith('${')) {
    state.depth++;
    return [2, 'brace'];
  }
  if (state.depth === 0 && !state.isPath) return [/^(\$\$|[^$]+)/.exec(rest)?.[0].length ?? 1, null];
  if (rest.startsWith('}') && state.depth > 0) {
    state.depth--;
    return [1, 'brace'];
  }
  for (const [pattern, token] of CODE) {
    const length = pattern.exec(rest)?.[0].length;
    if (length) return [length, token];
  }
  return [1, 'punctuation'];
}

/** The state at the end of a text, and its last token. */
export function scanAll(text: string, allowsPath: boolean): ScanState & { last: Token } {
  const state: ScanState = { depth: 0 };
  let last: Token = null;
  for (let at = 0; at < text.length; ) {
    const [length, token] = scan(text.slice(at), state, allowsPath);
    at += length;
    last = token;
  }
  return { ...state, last };
}
