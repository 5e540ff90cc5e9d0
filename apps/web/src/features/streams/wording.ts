/** What a fragment's id adds to its parent's, as people would write it. */
export function fragmentName(id: string, parent = ''): string {
  const own = (id.startsWith(parent) ? id.slice(parent.length) : id).replace(/^\/|\/$/g, '') || id || 'root';
  try {
    return decodeURIComponent(own);
  } catch {
    return own;
  }
}

/** Leaves out the zeros at the end of a time. */
export function shortCondition(condition: string): string {
  return condition.replace(/(\d{4}-\d\d-\d\d)T(\d\d:\d\d)(?::00|(:\d\d))(?:\.0+)?Z$/, '$1 $2$3 UTC');
}
