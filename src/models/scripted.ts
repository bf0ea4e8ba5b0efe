import { ModelFailure } from "./failure.ts";
import type { ModelRequest } from "./model.ts";

/** The text of a reply, an error to throw in its place, or a function that works the text out from the request. */
export type ScriptedReply = string | Error | ((request: ModelRequest) => string | Promise<string>);

export interface ScriptedModel {
  (request: ModelRequest): Promise<string>;
  /** Every request that it has been sent, oldest first. */
  readonly requests: ModelRequest[];
}

const isReply = (reply: unknown): boolean =>
  typeof reply === "string" || typeof reply === "function" || reply instanceof Error;

/** A model for tests, which gives these replies in order. A `ModelFailure` among them fails as a provider does. */
export function scriptedModel(...replies: ScriptedReply[]): ScriptedModel {
  const wrong = replies.findIndex((reply) => !isReply(reply));
  if (wrong >= 0)
    throw new TypeError(`Reply ${wrong + 1} of a scripted model must be a string, an error or a function.`);
  const requests: ModelRequest[] = [];
  async function model(request: ModelRequest): Promise<string> {
    const number = requests.push(request);
    const reply = replies[number - 1];
    if (reply instanceof Error) throw reply;
    if (reply !== undefined) return typeof reply === "string" ? reply : reply(request);
    // A script usually runs out because a program failed, and the last message says how. No retry is made for this reason.
    const told = request.messages.at(-1)?.content;
    const message = `The scripted model has no reply ${number}: it was given ${replies.length}. It was last told: ${told}`;
    throw new ModelFailure("bad-request", { message });
  }
  return Object.assign(model, { requests });
}
