/** Every choice in a story comes from one of these, so its seed is enough to make it again. */
export function seeded(seed) {
  let state = seed;
  /** SplitMix32, in which neighbouring seeds give unrelated streams. */
  const next = () => {
    state = (state + 0x9e3779b9) | 0;
    let mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    mixed = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return ((mixed ^ (mixed >>> 15)) >>> 0) / 2 ** 32;
  };
  const between = (least, most) => least + Math.floor(next() * (most - least + 1));
  const pick = (items) => items[between(0, items.length - 1)];
  return {
    between,
    pick,
    chance: (share) => next() < share,
    /** The name of one of a table's entries that `fits`, in proportion to its `weight`. */
    weighted(table, fits = () => true) {
      const names = Object.keys(table).filter((name) => fits(table[name]));
      let left = Math.floor(next() * names.reduce((total, name) => total + table[name].weight, 0));
      return names.find((name) => {
        left -= table[name].weight;
        return left < 0;
      });
    },
  };
}
