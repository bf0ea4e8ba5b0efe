import type { Binding, Node } from "../../lisp/analyser/nodes.ts";
import { toSource } from "../../lisp/values/print.ts";

// The analyser has already expanded macros and patterns and resolved each name to its binding, so two helpers are
// alike up to renaming and formatting exactly when their trees are, with the names numbered.

const INCIDENTAL = new Set(["at", "assumedPlain"]);

/** Thrown for a helper that leans on something of its mission's own. */
export class Unportable extends Error {}

/** `global` gives the text for a name that is defined outside the tree. */
export function spell(root: Node, global: (name: string) => string): string {
  const numbers = new Map<Binding, number>();
  const local = (binding: Binding): string => {
    if (!numbers.has(binding)) numbers.set(binding, numbers.size);
    return `%${numbers.get(binding)}`;
  };
  const visit = (part: unknown): string => {
    if (typeof part !== "object" || part === null) return String(part);
    if (Array.isArray(part)) return `[${part.map(visit).join(" ")}]`;
    if ("level" in part) return local(part as Binding);
    const node = part as Node;
    if (node.kind === "constant") return `'${toSource(node.value)}`;
    if (node.kind === "builtin") return node.builtin.name;
    if (node.kind === "global") return global(node.name);
    if (node.kind === "fn") return `(fn ${visit(node.self)} ${visit(node.arities)})`;
    if (node.kind === "data")
      throw new Unportable("It reads its mission's input, and should take that as an argument.");
    if (node.kind === "def") throw new Unportable("It defines a name when it is called.");
    return `(${Object.entries(node)
      .flatMap(([key, item]) => (INCIDENTAL.has(key) ? [] : visit(item)))
      .join(" ")})`;
  };
  return visit(root);
}
