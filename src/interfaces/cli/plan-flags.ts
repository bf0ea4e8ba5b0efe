import { type Command, InvalidArgumentError } from "commander";
import { type Data, type DataMap, isDataMap } from "../../data/data.ts";
import { parseJson } from "../../data/json.ts";
import { PlanError } from "../../engine/plans/decide.ts";

// The flags that decide a plan in part.

export interface PartFlags {
  omit?: number[];
  keep?: number[];
  edit?: Record<number, DataMap>;
  revision?: number;
}

const INDEXES = /^#?(\d{1,6})(?:-#?(\d{1,6}))?$/;

function indexes(text: string, earlier: number[] = []): number[] {
  const given = text.split(",").flatMap((item) => {
    const [, first, last = first] = INDEXES.exec(item.trim()) ?? [];
    const length = Number(last) - Number(first) + 1;
    if (!(length > 0)) throw new InvalidArgumentError("Give the numbers of writes, such as 3 or 3,7-9.");
    return Array.from({ length }, (_, offset) => Number(first) + offset);
  });
  return [...earlier, ...given];
}

function edits(text: string, earlier: Record<number, DataMap> = {}): Record<number, DataMap> {
  const [, index, json = ""] = /^#?(\d+)=(.*)$/s.exec(text) ?? [];
  const example = `Give a write's number and the arguments to change, such as 3='{"cents":500}'.`;
  let changes: Data;
  try {
    changes = parseJson(json);
  } catch {
    throw new InvalidArgumentError(example);
  }
  if (!isDataMap(changes)) throw new InvalidArgumentError(example);
  return { ...earlier, [Number(index)]: { ...earlier[Number(index)], ...changes } };
}

function revision(text: string): number {
  if (!/^\d+$/.test(text))
    throw new InvalidArgumentError("Give a whole number. A plan that nobody has changed is at 0.");
  return Number(text);
}

export const addPartFlags = (command: Command): Command =>
  command
    .option("--omit <writes>", "leave these writes out, such as 3 or 3,7-9", indexes)
    .option("--keep <writes>", "send these, though they share an id with one that is omitted", indexes)
    .option("--edit <write=json>", `change a write's arguments, such as 3='{"cents":500}'`, edits)
    .option("--revision <number>", "only if the plan is still at this revision", revision);

export function withPartAdvice(error: unknown): never {
  if (error instanceof PlanError && error.undecided.length > 0) error.message += " Name them in --keep or --omit.";
  throw error;
}
