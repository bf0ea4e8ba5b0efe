/** Finds any of a set of words in a text. It looks them up by how they begin, so its cost does not grow with their number. */
export class WordFinder {
  private readonly shortest: number;
  private readonly words = new Set<string>();
  /** The lengths of the words with some beginning, longest first. */
  private readonly lengths = new Map<string, number[]>();

  /** A word with fewer characters than `shortest` is never found. */
  constructor(shortest: number) {
    this.shortest = shortest;
  }

  add(word: string): void {
    if (word.length < this.shortest) return;
    this.words.add(word);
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

  /** Replaces the longest word at each place, unless `replacement` gives nothing for it. */
  replace(text: string, replacement: (word: string) => string | undefined): string {
    return this.words.size === 0 ? text : replaceFound(text, (at) => this.longestAt(text, at), replacement);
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
