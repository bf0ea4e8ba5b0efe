import { define } from "../builtin.ts";
import { raise } from "../errors.ts";
import { allocate } from "../machine.ts";
import { current } from "../suspension.ts";
import { nth } from "../values/access.ts";
import { float, toNumber } from "../values/numbers.ts";
import { count, toArray } from "../values/sequence.ts";
import { look, Opaque, type Value } from "../values/types.ts";
import { toBytes } from "./notations/encodings.ts";
import { scanned } from "./operands.ts";

const fraction = (): number => current.branch.random.fraction();
const below = (bound: number): number => Math.trunc(fraction() * bound) + 0;

class Uuid extends Opaque {
  readonly typeName = "UUID";
  private readonly text: string;

  constructor(text: string) {
    super();
    this.text = text.toLowerCase();
  }

  toText(): string {
    return this.text;
  }

  override toSource(): string {
    return `#uuid "${this.text}"`;
  }

  override identity(): string {
    return this.text;
  }

  override compareTo(other: Value): number | undefined {
    return other instanceof Uuid ? Number(this.text > other.text) - Number(this.text < other.text) : undefined;
  }
}

const parseUuid = (s: Value): Uuid | null =>
  /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(scanned(s)) ? new Uuid(s as string) : null;

const randomUuid = (): Uuid =>
  new Uuid(
    "xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx".replace(/[xy]/g, (kind) =>
      (kind === "x" ? below(16) : 8 + below(4)).toString(16),
    ),
  );

/** RFC 9562's version 3, with no namespace, as Java makes it. */
function nameUuid(name: Value): Uuid {
  const bytes = process.getBuiltinModule("node:crypto").hash("md5", toBytes(name), "buffer");
  bytes[6] = (bytes[6] & 0x0f) | 0x30;
  bytes[8] = (bytes[8] & 0x3f) | 0x80;
  return new Uuid(bytes.toString("hex").replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-"));
}

function shuffle(coll: Value): Value {
  const items = [...toArray(coll)];
  allocate(items.length * 8, items.length * 64);
  for (let index = items.length - 1; index > 0; index--) {
    const other = below(index + 1);
    [items[index], items[other]] = [items[other], items[index]];
  }
  return items;
}

/** All of it is drawn from the branch's journalled seed, so a resumed turn draws the same. */
export const chance = [
  define(
    "rand",
    "[] [n]",
    "A random float from 0 up to n, or to 1.",
    (n: Value = 1) => float(fraction() * toNumber(n)),
    { aliases: ["Math/random", "clojure.math/random"] },
  ),
  define("rand-int", "[n]", "A random integer from 0 up to n.", (n: Value) => below(toNumber(n))),
  define("rand-nth", "[coll]", "A random item.", (coll: Value) => nth(coll, below(count(coll)))),
  define("shuffle", "[coll]", "The items in a random order.", shuffle),
  define(
    "random-sample",
    "[probability coll]",
    "Each item, with this probability.",
    (probability: Value, coll: Value) => toArray(coll).filter(() => fraction() < toNumber(probability)),
  ),
  define("random-uuid", "[]", "A random UUID. It is not fit to be a secret.", randomUuid, {
    aliases: ["UUID/randomUUID"],
  }),
  define("UUID/nameUUIDFromBytes", "[bytes]", "The UUID that these bytes or this string always give.", nameUuid),
  define("parse-uuid", "[s]", "The UUID that the string spells, or nil.", parseUuid),
  define(
    "UUID/fromString",
    "[s]",
    "Like parse-uuid, but it throws.",
    (s: Value) => parseUuid(s) ?? raise("IllegalArgumentException", `Invalid UUID string: ${scanned(s).slice(0, 80)}`),
  ),
  define("uuid?", "[x]", "Whether x is a UUID.", (x: Value) => look(x) instanceof Uuid),
];
