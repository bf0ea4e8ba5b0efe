const MOST = { entries: 500, length: 2000 };

/** Keeps what `compile` makes of short texts, such as regexes, which a loop would otherwise compile at every pass. */
export function recent<T>(compile: (text: string) => T): (text: string) => T {
  const known = new Map<string, T>();
  return (text) => {
    const found = known.get(text);
    if (found !== undefined) return found;
    if (text.length > MOST.length) return compile(text);
    // A slice keeps the whole of its string alive, and this outlives the program.
    const copy = structuredClone(text);
    const compiled = compile(copy);
    if (known.size >= MOST.entries) known.clear();
    known.set(copy, compiled);
    return compiled;
  };
}
