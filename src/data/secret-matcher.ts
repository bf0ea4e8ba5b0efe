/** What follows a text that was cut short: its closing quotes, or half of a character, and then an ellipsis. */
const CUT = /(?:[\\"\ufffd]|ud[89ab]\w\w){0,8}…|\\*"\.\.\./y;
/**
 * Some of the language's functions cut a string with no mark, and programs may depend on what they give. The start of
 * a secret is taken for it from this length where a string ends with it.
 */
const SHORTEST_START_AT_END = 32;
const STRING_END = /["\\\n]|$/y;

function follows(pattern: RegExp, text: string, at: number): boolean {
  pattern.lastIndex = at;
  return pattern.test(text);
}

type Match = { secret: string; length: number };

export interface Matching {
  /** Whether a match of this length, at this place, is taken for a secret. */
  counts(length: number, at: number): boolean;
  /** If given, the start of a secret matches too: where the text was cut, and anywhere from this length. */
  shortestStart?: number;
}

/** Finds secrets in a text. It looks them up by how they begin, so its cost does not grow with their number. */
export class SecretMatcher {
  private readonly shortest: number;
  private readonly words = new Set<string>();
  /** The lengths of the words with some beginning, longest first. */
  private readonly lengths = new Map<string, number[]>();
  /** Sorted runs of words, each under half as long as the one before, so that a new word never has all sorted again. */
  private readonly runs: string[][] = [];
  private unsorted: string[] = [];

  /** A word with fewer characters than `shortest` is never found. */
  constructor(shortest: number) {
    this.shortest = shortest;
  }

  add(word: string): void {
    if (word.length < this.shortest || this.words.has(word)) return;
    this.words.add(word);
    this.unsorted.push(word);
    const start = word.slice(0, this.shortest);
    const lengths = this.lengths.get(start) ?? [];
    if (!lengths.includes(word.length))
      this.lengths.set(
        start,
        [...lengths, word.length].sort((a, b) => b - a),
      );
  }

  /**
   * Goes through a text once. `replacement` is given the whole secret, also where only its start was found.
   * `searched` is looked in, in place of the text, and must be as long.
   */
  replace(
    text: string,
    matching: Matching,
    replacement: (secret: string, found: string) => string,
    searched = text,
  ): string {
    if (this.words.size === 0) return text;
    let [result, copied] = ["", 0];
    for (let at = 0; at < text.length; at++) {
      const match = this.matchAt(searched, at, matching);
      if (!match) continue;
      result += text.slice(copied, at) + replacement(match.secret, text.slice(at, at + match.length));
      copied = at + match.length;
      at = copied - 1;
    }
    return result + text.slice(copied);
  }

  private matchAt(text: string, at: number, { counts, shortestStart }: Matching): Match | undefined {
    const lengths = this.lengths.get(text.slice(at, at + this.shortest));
    if (!lengths) return undefined;
    if (shortestStart !== undefined) {
      const start = this.startAt(text, at);
      const end = at + start.length;
      const isSecret =
        start.length >= shortestStart ||
        follows(CUT, text, end) ||
        (start.length >= SHORTEST_START_AT_END && follows(STRING_END, text, end));
      if (isSecret && counts(start.length, at)) return start;
    }
    for (const length of lengths) {
      const secret = text.slice(at, at + length);
      if (this.words.has(secret) && counts(secret.length, at)) return { secret, length: secret.length };
    }
    return undefined;
  }

  /** The secret whose start the text from `at` follows furthest. */
  private startAt(text: string, at: number): Match {
    this.sortNew();
    const rest = text.slice(at);
    let longest = { secret: "", length: 0 };
    for (const run of this.runs) {
      // The word that shares most with a text is one of its neighbours in order.
      const rank = rankIn(run, rest);
      for (const secret of run.slice(Math.max(0, rank - 1), rank + 1)) {
        const length = sharedLength(rest, secret);
        if (length > longest.length) longest = { secret, length };
      }
    }
    return longest;
  }

  private sortNew(): void {
    let run = this.unsorted;
    if (run.length === 0) return;
    while ((this.runs.at(-1)?.length ?? Infinity) <= 2 * run.length) run = (this.runs.pop() as string[]).concat(run);
    this.runs.push(run.sort());
    this.unsorted = [];
  }
}

function rankIn(sorted: readonly string[], text: string): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] < text) low = middle + 1;
    else high = middle;
  }
  return low;
}

function sharedLength(text: string, word: string): number {
  let length = 0;
  while (length < word.length && word[length] === text[length]) length++;
  return length;
}
