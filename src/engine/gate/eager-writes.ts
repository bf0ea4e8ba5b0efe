import { type CallRequest, EAGER_WRITE } from "../../lisp/protocol.ts";
import { refusal } from "../../tools/call.ts";
import type { Served } from "../frame.ts";

/**
 * A write was asked for within a sequence that is read only in part. It is thrown up through any agents in between,
 * since the fault is in the program that made the sequence, and no turn of theirs could mend it.
 */
export class EagerWrite extends Error {
  readonly tool: string;

  constructor(tool: string) {
    super(`tool/${tool} was called for a sequence that is read only in part.`);
    this.tool = tool;
  }
}

/** The answer to the request that carries the mark. Any other failure goes on up. */
export function refuseEagerWrite(error: unknown, { cutShortBy }: CallRequest): Served {
  if (!(error instanceof EagerWrite) || cutShortBy === undefined) throw error;
  const message = [
    `tool/${error.tool} was not called. A sequence that calls tools is not lazy: it would write for every item, though ${cutShortBy} stops early.`,
    "To stop at the first success, write (some #(when (:ok (tool/x …)) %) xs), or use reduce with reduced.",
    "To limit the writes, cut the input: (map f (take n xs)). To make them all, use mapv, filterv or doall.",
  ];
  return { reply: refusal(EAGER_WRITE, message.join(" ")) };
}
