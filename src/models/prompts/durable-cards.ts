import type { Grants } from "../../tools/grants.ts";

const MOST_NAMED = 20;

/** For an agent that has a tool with an `undo`. */
export function sagaCard({ callables }: Grants): string | undefined {
  const names = [...callables].flatMap(([name, one]) => (one.kind === "tool" && one.spec.undo ? `tool/${name}` : []));
  if (names.length === 0) return undefined;
  const listed = names.slice(0, MOST_NAMED).join(", ") + (names.length > MOST_NAMED ? ", …" : "");
  return `(saga body…) undoes its body's writes, last first, if the body throws or fails, and then goes on failing. These can be undone: ${listed}. Put other writes last.`;
}

/** For an agent that names `wait` among its tools. */
export const WAIT_CARD = `To wait, for days if need be: (wait/sleep "3d"), (wait/until "2030-01-31T09:00:00Z"), or (wait/signal "name" {:timeout "3d"}), which gives the data of a signal from outside, or nil at the timeout. Read again after a wait.`;
