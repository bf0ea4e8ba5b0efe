/** What crosses every boundary: JSON, with integers past 2^53 as `bigint`. */
export type Data = null | boolean | number | bigint | string | Data[] | DataMap;
export type DataMap = { [key: string]: Data };

export const MAX_DEPTH = 500;

export function isDataMap(value: unknown): value is DataMap {
  return typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}

/** Assignment would treat `__proto__` as the prototype; here it is a key like any other. */
export function setKey<T>(target: Record<string, T>, key: string, value: T): void {
  if (key !== "__proto__") target[key] = value;
  else Object.defineProperty(target, key, { value, enumerable: true, writable: true, configurable: true });
}

// biome-ignore lint/suspicious/noPrototypeBuiltins: within for-in, V8 compiles this form away and not Object.hasOwn.
export const isOwnKey = (map: object, key: string): boolean => Object.prototype.hasOwnProperty.call(map, key);

export function ownValue<T>(source: Readonly<Record<string, T>>, key: string): T | undefined {
  return Object.hasOwn(source, key) ? source[key] : undefined;
}

/** Integers have one form: a number while that is exact, a bigint beyond. */
export function narrowInteger(value: bigint): number | bigint {
  const narrow = Number(value);
  return Number.isSafeInteger(narrow) ? narrow : value;
}
