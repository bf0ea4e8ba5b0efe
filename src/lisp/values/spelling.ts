import { raise } from "../errors.ts";
import { machine } from "../machine.ts";
import { Keyword, type Value } from "./types.ts";

// A program writes `:order-id` for the field that its data calls `order_id`. Data keeps its own spelling: `A-7` and
// `A_7` are two products.

const FIELD_NAME = /^[a-z]+(?:-[a-z]+\d*)+$/;

const CODE = /^[A-Z\d_.-]+$/;

const numbersIn = (name: string): string => String(name.match(/\d+/g));

/** Whether a keyword may stand for a key that differs only in case and separators. Codes that differ so are two things. */
export const mayStandFor = (name: string, key: string): boolean =>
  CODE.test(name) ? name === (/^[A-Z]+$/.test(name) ? key.toUpperCase() : key) : numbersIn(name) === numbersIn(key);

/** Whether the key also stands for its spelling with underscores. In the first edition every one did. */
export const hasTwin = (key: Keyword): boolean =>
  key.underscored !== key && (machine.running.edition < 2 || (key.isWritten && !CODE.test(key.name)));

/** A record does not remember which of its keys were written, so when it is merged they are judged by their looks. */
export const mergedKey = (name: string): Keyword => new Keyword(name, FIELD_NAME.test(name));

/** For each scope, the values that it has put under a key's twin, by the twin's name. */
const respelled = new WeakMap<object, Map<string, Set<Value>>>();
const MOST_REMEMBERED = 1000;

export function noteTwinUpdate({ underscored: { name } }: Keyword, value: Value): void {
  const { running } = machine;
  if (running.edition < 2) return;
  const names = respelled.get(running) ?? new Map<string, Set<Value>>();
  if (names.size === 0) {
    respelled.set(running, names);
    running.onRollback(names, () => respelled.delete(running));
  }
  const values = names.get(name) ?? new Set();
  if (values.size < MOST_REMEMBERED) names.set(name, values.add(value));
}

export const hasTwinUpdates = (): boolean => respelled.has(machine.running);

/** `assoc` of `:a-b` and then `dissoc` of `:a_b` is meant as a renaming, and would lose the value. */
export function refuseLostRenaming({ name, isWritten }: Keyword, value: Value): void {
  if (!isWritten || !respelled.get(machine.running)?.get(name)?.has(value)) return;
  const hyphenated = name.replaceAll("_", "-");
  raise(
    "IllegalArgumentException",
    `:${hyphenated} and :${name} are one key in this map, so removing :${name} would lose what was just put there.`,
    `To rename it, write (set/rename-keys m {:${name} :${hyphenated}}).`,
  );
}
