// A client that had no reply sends its call again, and nothing in the call says so. The same text is therefore taken
// for the same call, unless the session has since done something that could give it another meaning.

const TOKEN = /[^\s,()[\]{}"'`~@^;#]+/g;
const DEFINITION = /\(\s*def(?:n-?|once)?\s+(?:\^\S+\s+)*([^\s,()[\]{}"]+)/g;
const LAST_VALUE = /^\*[123]$/;

const tokensOf = (program: string): string[] => program.match(TOKEN) ?? [];

/** `programs` are those that the session has kept, of which the first `before` came before the earlier call. */
export function mayMeanOther(program: string, programs: readonly string[], before: number): boolean {
  const isOther = (other: string): boolean => other !== program;
  const since = programs.slice(before).filter(isOther);
  if (since.length === 0) return false;
  if (tokensOf(program).some((token) => LAST_VALUE.test(token))) return true;
  const defined = programs.filter(isOther).flatMap((other) => [...other.matchAll(DEFINITION)].map(([, name]) => name));
  const names = new Set(defined);
  // To call a function is enough to change an atom that it closes over.
  const hasAtoms = programs.some((other) => tokensOf(other).some((token) => token === "atom" || token === "volatile!"));
  const uses = (text: string): boolean => tokensOf(text).some((token) => names.has(token));
  return uses(program) && since.some((other) => other.search(DEFINITION) >= 0 || (hasAtoms && uses(other)));
}
