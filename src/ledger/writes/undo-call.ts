import { conform } from "../../lisp/signatures/conform.ts";
import { copyOf, type ToolCall } from "../../tools/call.ts";
import { type CallContext, Declined } from "../../tools/tool.ts";
import type { Row } from "./rows.ts";

/** What sending a row means: its tool's `run`, or, once an undo has claimed the row, its tool's `undo`. */
export const hookFor =
  ({ name, tool: { spec, signature } }: ToolCall, { undo, result }: Pick<Row, "undo" | "result">) =>
  (args: unknown, context: CallContext): unknown => {
    if (!undo) return spec.run(args, context);
    if (!spec.undo) throw new Declined(`${name} no longer has an undo.`);
    // A row holds the result as it was given, and a signature promises its fields as they are declared.
    const isDeclared = spec.signature !== undefined && result !== undefined;
    return spec.undo(
      args,
      copyOf(isDeclared ? conform(signature.output.type, result, "result").value : result),
      context,
    );
  };
