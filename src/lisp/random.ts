/** A seeded generator (sfc32). A turn's randomness comes from its journalled seed, so it replays without suspending. */
export class Random {
  private readonly state = new Uint32Array([0x9e3779b9, 0x243f6a88, 0xb7e15162, 1]);

  constructor(seed: string) {
    for (let index = 0; index < seed.length; index++) {
      this.state[index % 3] ^= Math.imul(seed.charCodeAt(index), 0x85ebca6b);
      this.uint32();
    }
    for (let round = 0; round < 15; round++) this.uint32();
  }

  uint32(): number {
    const state = this.state;
    const result = (state[0] + state[1] + state[3]++) >>> 0;
    state[0] = state[1] ^ (state[1] >>> 9);
    state[1] = state[2] + (state[2] << 3);
    state[2] = ((state[2] << 21) | (state[2] >>> 11)) + result;
    return result;
  }

  /** From 0 up to but not including 1. */
  fraction(): number {
    return ((this.uint32() >>> 5) * 2 ** 26 + (this.uint32() >>> 6)) / 2 ** 53;
  }
}
