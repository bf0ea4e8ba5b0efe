import { type ProgramError, STOPPED } from "../../lisp/protocol.ts";
import { refusal } from "../../tools/call.ts";
import type { Frame, Served } from "../frame.ts";

/**
 * A check found the program of `turn` wrong before a write was sent. It is thrown up through any agents in between,
 * since no turn of theirs could mend that program.
 */
export class Unsent extends Error {
  readonly turn: string;
  readonly fault: ProgramError;

  constructor(turn: string, fault: ProgramError) {
    super(fault.message);
    this.turn = turn;
    this.fault = fault;
  }
}

/** The answer that ends the faulty turn. It is journalled like any other, so a replay needs no check to end the same. */
export function refuseUnsent(error: unknown, { address }: Frame): Served | undefined {
  if (!(error instanceof Unsent) || error.turn !== address) return undefined;
  const { message, reason, line = 0, column = 0 } = error.fault;
  return { reply: refusal(STOPPED, message, { reason, line, column }) };
}
