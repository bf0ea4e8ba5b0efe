/** Finds any of a set of words in a text. It looks them up by how they begin, so its cost does not grow with their number. */
export class WordFinder {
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

  get isEmpty(): boolean {
    return this.words.size === 0;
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

  mayBeginAt(text: string, at: number): boolean {
    return this.lengths.has(text.slice(at, at + this.shortest));
  }

  longestAt(text: string, at: number): string | undefined {
    for (const length of this.lengths.get(text.slice(at, at + this.shortest)) ?? []) {
      const word = text.slice(at, at + length);
      if (this.words.has(word)) return word;
    }
    return undefined;
  }

  /** For how many characters from `at` the text reads as the start of some word. */
  startAt(text: string, at: number): number {
    this.sortNew();
    const rest = text.slice(at);
    let longest = 0;
    for (const run of this.runs) {
      // The word that shares most with a text is one of its neighbours in order.
      const rank = rankIn(run, rest);
      longest = Math.max(longest, sharedLength(rest, run[rank - 1]), sharedLength(rest, run[rank]));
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

function sharedLength(text: string, word = ""): number {
  let length = 0;
  while (length < word.length && word[length] === text[length]) length++;
  return length;
}

/** Goes through a text once, replacing each word that `wordAt` finds. */
export function replaceFound(
  text: string,
  wordAt: (at: number) => string | undefined,
  replacement: (word: string) => string | undefined,
): string {
  let [result, copied] = ["", 0];
  for (let at = 0; at < text.length; at++) {
    const word = wordAt(at);
    const other = word && replacement(word);
    if (word === undefined || other === undefined) continue;
    result += text.slice(copied, at) + other;
    copied = at + word.length;
    at = copied - 1;
  }
  return result + text.slice(copied);
}
