import { FOR_WRITES, TOOL_OPTIONS, type ToolSpec } from "../tool.ts";

/** What a tool from elsewhere brings with it. Every other option of a tool is a rule that the config may add. */
const BROUGHT = ["description", "signature", "input", "output", "run"] as const;

export type Rules<Args = Parameters<ToolSpec["run"]>[0]> = Omit<ToolSpec<Args>, (typeof BROUGHT)[number]>;

export const RULES: readonly string[] = TOOL_OPTIONS.filter((option) => !BROUGHT.some((name) => name === option));

export const isForWrites = (rule: string): boolean => FOR_WRITES.some((name) => name === rule);

/** The options that are stated, among those that pass the test. */
export const picked = <T extends object>(options: T, isWanted: (name: string) => boolean): Partial<T> =>
  Object.fromEntries(
    Object.entries(options).filter(([name, value]) => value !== undefined && isWanted(name)),
  ) as Partial<T>;
