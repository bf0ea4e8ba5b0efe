/** A declared field matches whatever its case, hyphens and underscores. */
export const foldedName = (name: string): string => name.replace(/[-_]/g, "").toLowerCase();
