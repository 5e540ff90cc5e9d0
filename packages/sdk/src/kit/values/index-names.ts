const LAST_INDEX = 2 ** 32 - 2;

/** Whether a JavaScript object moves this name, such as "2024", before its other names. */
export const isIndex = (name: string): boolean =>
  name.charCodeAt(0) <= 0x39 && /^(0|[1-9]\d*)$/.test(name) && Number(name) <= LAST_INDEX;
