import { isDataMap } from "../data/data.ts";

/** Say whom or what a mission is about, as in `{ customer: "c-7" }`. */
export type Labels = Record<string, string>;

const MOST_LABELS = 20;
const LONGEST_LABEL = 500;

/** A label that was left undefined by mistake would hide a mission from an erasure, or widen one. */
export function checkedLabels(labels: unknown): Labels | undefined {
  if (labels === undefined) return undefined;
  if (!isDataMap(labels)) throw new TypeError('labels must be an object of strings, as in { customer: "c-7" }.');
  const pairs = Object.entries(labels);
  if (pairs.length > MOST_LABELS) throw new TypeError(`A mission can have at most ${MOST_LABELS} labels.`);
  const isText = (text: unknown): boolean => typeof text === "string" && text !== "" && text.length <= LONGEST_LABEL;
  const bad = pairs.find((pair) => !pair.every(isText));
  if (bad) throw new TypeError(`The label ${bad[0]} must be a string of 1 to ${LONGEST_LABEL} characters.`);
  return pairs.length > 0 ? (Object.fromEntries(pairs) as Labels) : undefined;
}

export const hasLabels = (labels: Labels | undefined, wanted: Labels = {}): boolean =>
  Object.entries(wanted).every(([name, value]) => labels?.[name] === value);
