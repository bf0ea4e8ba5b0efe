/**
 * As `{ ...base, ...changes }`. Node 20 makes a new hidden class whenever a key is added to a spread object, which
 * takes ten times as long as this and slows whatever reads the result.
 */
export const merged = <Base extends object, Changes extends object>(
  base: Base,
  changes: Changes,
): Omit<Base, keyof Changes> & Changes => Object.assign({}, base, changes);
