/** Finds what is known of a record's shape without hashing: the path to a node is the record's keys, in order. */
export class KeyTree<T> {
  known: T | undefined = undefined;
  private children: Map<string, KeyTree<T>> | undefined = undefined;
  private latestKey: string | undefined = undefined;
  private latest: KeyTree<T> = this;

  after(key: string): KeyTree<T> {
    return key === this.latestKey ? this.latest : this.turn(key);
  }

  private turn(key: string): KeyTree<T> {
    if (this.latestKey !== undefined) this.children ??= new Map([[this.latestKey, this.latest]]);
    let child = this.children?.get(key);
    if (!child) {
      child = new KeyTree();
      this.children?.set(key, child);
    }
    this.latestKey = key;
    this.latest = child;
    return child;
  }
}
