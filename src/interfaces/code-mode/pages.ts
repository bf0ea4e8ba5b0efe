import { type Data, type DataMap, isDataMap } from "../../data/data.ts";
import { toJson } from "../../data/json.ts";

export const cursorOf = (mission: string, from: number): string => `${mission}@${from}`;

export function parseCursor(cursor: string): { mission: string; from: number } {
  const [, mission, from] = /^(.+)@(\d{1,15})$/.exec(cursor) ?? [];
  if (!mission) throw new Error("That is not a cursor. Give one exactly as a report has it.");
  return { mission, from: Number(from) };
}

/** A value that is read a page at a time: by its items where each fits a page, and otherwise as text. */
export class Pages {
  private readonly mission: string;
  private readonly most: number;
  private readonly unit: "items" | "entries" | "characters" | "characters of JSON";
  private readonly whole: string | Data[];
  private readonly sizes: number[];

  constructor(mission: string, value: Data, most: number) {
    this.mission = mission;
    this.most = most;
    const items = Array.isArray(value) ? value : isDataMap(value) ? Object.entries(value) : [];
    this.sizes = items.map((item) => toJson(item).length + 1);
    if (items.length > 0 && this.sizes.every((size) => size < most))
      [this.unit, this.whole] = [Array.isArray(value) ? "items" : "entries", items];
    else if (typeof value === "string") [this.unit, this.whole] = ["characters", value];
    else [this.unit, this.whole] = ["characters of JSON", toJson(value)];
  }

  at(from: number): DataMap {
    const { whole, unit } = this;
    if (from >= whole.length) throw new Error(`That cursor is past the end of a value of ${whole.length} ${unit}.`);
    const to = this.endOf(from);
    const part = whole.slice(from, to);
    return {
      page: unit === "entries" ? Object.fromEntries(part as [string, Data][]) : part,
      range: `${unit} ${from + 1} to ${to} of ${whole.length}`,
      ...(to < whole.length && { cursor: cursorOf(this.mission, to) }),
    };
  }

  private endOf(from: number): number {
    const { whole, sizes, most } = this;
    if (typeof whole === "string") {
      const to = Math.min(whole.length, from + most);
      // A character of two code units stays whole.
      return (whole.codePointAt(to - 1) ?? 0) > 0xffff ? to + 1 : to;
    }
    let to = from;
    for (let used = 1; to < whole.length && used + sizes[to] <= most; to++) used += sizes[to];
    return to;
  }
}
