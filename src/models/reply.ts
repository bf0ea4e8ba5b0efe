import type { Completion } from "./model.ts";

/** The program in a model's reply, or what to tell the model when there is none that can be run. */
export function programIn({
  text,
  cutOff,
}: Pick<Completion, "text" | "cutOff">): { program: string } | { problem: string } {
  if (cutOff) return { problem: "Your reply was cut off, so nothing was run. Send a shorter program." };
  const program = /```[^\n]*\n([\s\S]*?)```/.exec(text)?.[1] ?? (text.trimStart().startsWith("(") ? text : undefined);
  return program === undefined
    ? { problem: "Your reply held no program. Send one in a ```clojure fence." }
    : { program };
}
