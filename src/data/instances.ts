import { isDataMap } from "./data.ts";
import { shareIdentity } from "./error-identity.ts";

// What becomes of the host's objects that are neither arrays nor plain objects.

/** A host value that cannot become data, or is too large to. */
export class DataError extends Error {
  override readonly name = "DataError";
}
shareIdentity(DataError, "DataError");

/** A map if its keys can be a map's, and otherwise its entries, so that none is lost. */
function fromMap(map: Map<unknown, unknown>): object {
  const keys = [...map.keys()];
  const areNames = keys.every((key) => Object(key) !== key && typeof key !== "symbol");
  return areNames && new Set(keys.map(String)).size === keys.length ? Object.fromEntries(map) : [...map];
}

/** A name that is repeated has a list of its values. */
function fromFields(fields: Iterable<[string, unknown]>): object {
  const byName = new Map<string, unknown[]>();
  for (const [name, value] of fields) if (!byName.get(name)?.push(value)) byName.set(name, [value]);
  return Object.fromEntries([...byName].map(([name, values]) => [name, values.length > 1 ? values : values[0]]));
}

interface ClassTraits {
  hasMethods: boolean;
  hasGetters: boolean;
  hasPrivateFields: boolean;
}

const NO_CLASS: ClassTraits = { hasMethods: false, hasGetters: false, hasPrivateFields: false };
const classes = new WeakMap<object, ClassTraits>();

function traitsOf(prototype: object | null): ClassTraits {
  // The root of a chain is some realm's Object.prototype.
  if (prototype === null || Object.getPrototypeOf(prototype) === null) return NO_CLASS;
  const known = classes.get(prototype);
  if (known) return known;
  const inherited = traitsOf(Object.getPrototypeOf(prototype));
  const { constructor: maker, ...members } = Object.getOwnPropertyDescriptors<object>(
    prototype,
  ) as PropertyDescriptorMap;
  const traits = {
    hasMethods: inherited.hasMethods || Object.keys(members).length > 0,
    hasGetters: inherited.hasGetters || Object.values(members).some(({ get }) => get !== undefined),
    // Only a class's source shows that it has them.
    hasPrivateFields:
      inherited.hasPrivateFields || /this\.#|[{;\n]\s*#\w/.test(String((maker as PropertyDescriptor)?.value)),
  };
  classes.set(prototype, traits);
  return traits;
}

/** An instance's own fields, unless what it holds is kept somewhere else. */
function ownFields(value: object): object {
  const fields = { ...value };
  const { hasMethods, hasGetters, hasPrivateFields } = traitsOf(Object.getPrototypeOf(value));
  const isHidden = Object.keys(fields).length === 0 ? hasMethods || hasPrivateFields : hasGetters && hasPrivateFields;
  if (!isHidden) return fields;
  throw new DataError(
    `An instance of ${value.constructor?.name || "a class"} is not data, since its contents are not in its own fields. Give a plain object, or give its class a toJSON method.`,
  );
}

function contentsOf(value: object): unknown {
  if (value instanceof Set) return [...value];
  if (value instanceof Map) return fromMap(value);
  if (value instanceof ArrayBuffer) return Buffer.from(value).toString("base64");
  if (value instanceof String || value instanceof Number || value instanceof Boolean) return value.valueOf();
  // By name, since libraries bring their own, and naming the global Headers makes Node load fetch.
  const tag = (value as { [Symbol.toStringTag]?: string })[Symbol.toStringTag];
  if (tag === "Headers" || tag === "URLSearchParams" || tag === "FormData")
    return fromFields(value as Iterable<[string, unknown]>);
  if (ArrayBuffer.isView(value) && Symbol.iterator in value) return [...(value as Iterable<unknown>)];
  // Reading one uses it up, and it may have no end.
  if ((Symbol.iterator in value && "next" in value) || Symbol.asyncIterator in value)
    throw new DataError("An iterator or a stream is not data. Collect its items in an array first.");
  return ownFields(value);
}

/** The outermost level of an instance as data would have it. */
export function fromInstance(value: object): unknown {
  if (value instanceof Promise) throw new DataError("A promise is not data. Await it first.");
  if (value instanceof Uint8Array) return Buffer.from(value).toString("base64");
  if (value instanceof Error) return { ...value, name: value.name, message: value.message };
  const isCollection = value instanceof Set || value instanceof Map;
  const json = !isCollection && "toJSON" in value && typeof value.toJSON === "function" ? value.toJSON() : value;
  return typeof json === "object" && json !== null && !Array.isArray(json) ? contentsOf(json) : (json ?? null);
}

const WHOLE_AS_TEXT = new Set<unknown>([Date.prototype, URL.prototype, Uint8Array.prototype, Buffer.prototype]);

/** Whether a value's data says all that there is to it. A class or a function may hold more than it shows. */
export function isFaithful(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return typeof value !== "function" && typeof value !== "symbol";
  const prototype = Object.getPrototypeOf(value);
  if (prototype === Array.prototype || prototype === Set.prototype) return [...(value as unknown[])].every(isFaithful);
  if (prototype === Map.prototype) return isFaithful([...(value as Map<unknown, unknown>)]);
  return isDataMap(value) || prototype === null ? Object.values(value).every(isFaithful) : WHOLE_AS_TEXT.has(prototype);
}
