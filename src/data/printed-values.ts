/** A string, however many times its quotes have been escaped, or a mark that opens, closes or separates. */
const STRING_OR_MARK = /(?<!\\)(\\*)".*?(?<!\\)\1"|[[\]{}(),\n]/gs;

function endOfValue(text: string, from: number): number {
  let depth = 0;
  STRING_OR_MARK.lastIndex = from;
  for (let found = STRING_OR_MARK.exec(text); found; found = STRING_OR_MARK.exec(text)) {
    const [mark] = found;
    if ("[{(".includes(mark)) depth++;
    else if (mark.length === 1 && depth === 0) return found.index;
    else if ("]})".includes(mark)) depth--;
  }
  return text.length;
}

/**
 * Gives a test of whether a place in printed data or JSON is within the value of a key that `keys`, a global pattern,
 * finds. Places must be asked about in order.
 */
export function withinValuesOf(keys: RegExp, text: string): (at: number) => boolean {
  let [start, end] = [0, 0];
  return (at) => {
    while (at >= end) {
      keys.lastIndex = end;
      start = keys.test(text) ? keys.lastIndex : Infinity;
      end = start === Infinity ? start : endOfValue(text, start);
    }
    return at >= start;
  };
}
