/** Up to this many new words are put in their places, which costs less than sorting them all again. */
const FEW = 64;

/** Finds any of a set of words in a text. It looks them up by how they begin, so its cost does not grow with their number. */
export class WordFinder {
  private readonly shortest: number;
  private readonly words = new Set<string>();
  /** The lengths of the words with some beginning, longest first. */
  private readonly lengths = new Map<string, number[]>();
  /** The words in order, but for those added since it was last needed. */
  private sorted: string[] = [];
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
    if (this.unsorted.length > FEW) this.sorted = this.sorted.concat(this.unsorted).sort();
    else for (const word of this.unsorted) this.sorted.splice(this.rankOf(word), 0, word);
    this.unsorted = [];
    const shared = (word = ""): number => {
      let length = 0;
      while (length < word.length && word[length] === text[at + length]) length++;
      return length;
    };
    // The word that shares most with a text is one of its neighbours in order.
    const rank = this.rankOf(text.slice(at));
    return Math.max(shared(this.sorted[rank - 1]), shared(this.sorted[rank]));
  }

  private rankOf(text: string): number {
    let [low, high] = [0, this.sorted.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.sorted[middle] < text) low = middle + 1;
      else high = middle;
    }
    return low;
  }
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
