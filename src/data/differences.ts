import { type Data, isDataMap } from "./data.ts";
import { toJson } from "./json.ts";

export interface Difference {
  /** As in `items[2].cents`. Empty when the values differ as wholes. */
  path: string;
  before: Data;
  after: Data;
}

/** The places in which two values differ, so that one changed field of a large record is plain to see. */
export function differences(before: Data, after: Data, path = ""): Difference[] {
  const areMaps = isDataMap(before) && isDataMap(after);
  if (!areMaps && !(Array.isArray(before) && Array.isArray(after) && before.length === after.length))
    return toJson(before) === toJson(after) ? [] : [{ path, before, after }];
  const [was, is] = [before, after].map((side) => new Map(Object.entries(side as object)));
  return [...new Set([...was.keys(), ...is.keys()])].flatMap((key) =>
    differences(was.get(key) ?? null, is.get(key) ?? null, areMaps ? `${path && `${path}.`}${key}` : `${path}[${key}]`),
  );
}
