import { inventory } from "../../models/prompts/inventory.ts";
import type { Grants } from "../../tools/grants.ts";

/** `hold` puts every write in a plan. `allow` holds only those whose tool asks for approval. */
export type WriteMode = "hold" | "allow";

export const CURSOR_DOC = "From a report whose value was cut. The call then gives that page, and runs nothing.";

export const PROGRAM_DOC = 'PTC-Lisp source, such as (->> (tool/name {:key "value"}) (filter :open) count)';

const CARD = `Runs a program in PTC-Lisp, a sandboxed subset of Clojure, and gives its last value. Use it to call the tools below, and to filter, join and total their results, so that only the answer comes back.
- Call a tool with one map: (tool/name {:key value}). pmap makes calls in parallel. Map keys are keywords.
- Names from def and defn, and the last values *1 *2 *3, are kept for later programs, unless the program fails.
- (apropos "plain words") finds tools and functions, and (doc name) explains one. There are no macros, eval or I/O.
- A program that failed or had no reply can be sent again, unchanged: its writes are not repeated.`;

const ON_WRITES: Record<WriteMode, string> = {
  hold: "- Writes are held in a plan, and made once a person approves it. You cannot approve one. Put related writes in one program, and do not send a planned program again.",
  allow:
    "- Writes are made at once, except those that need approval. Those are held in a plan, which only a person can approve.",
};

/** What a model is told of code mode. Some clients cut a long description, so the list of tools comes last. */
export function evalDescription(grants: Grants, writes: WriteMode, inputs: readonly string[] = []): string {
  const data = inputs.length > 0 && `- Inputs: ${inputs.map((name) => `data/${name}`).join(", ")}.`;
  return [CARD, ON_WRITES[writes], data, inventory(grants, "")].filter(Boolean).join("\n");
}
