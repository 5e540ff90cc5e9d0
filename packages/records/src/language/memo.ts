const MOST_KEPT = 500;

/** Remembers recent answers. Keys may come from records, so it forgets rather than grows. */
export function memo<Key, Made>(make: (key: Key) => Made): (key: Key) => Made {
  const known = new Map<Key, Made>();
  return (key) => {
    let made = known.get(key);
    if (made === undefined) {
      made = make(key);
      if (known.size === MOST_KEPT) known.clear();
      known.set(key, made);
    }
    return made;
  };
}
