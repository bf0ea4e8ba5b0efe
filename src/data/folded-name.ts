/** A declared field matches whatever its case, hyphens and underscores. */
export const foldedName = (name: string): string => name.replace(/[-_]/g, "").toLowerCase();

/** A pattern for these folded names however they are spelled, in an expression that ignores case. */
export const anySpellingOf = (names: Iterable<string>): string =>
  [...names].map((name) => [...name].map((one) => one.replace(/\W/g, "\\$&")).join("[-_]?")).join("|");
