import type { Data } from "../../data/data.ts";
import type { Reply } from "../../lisp/protocol.ts";
import { refusal } from "../../tools/call.ts";

// What a program is told when it asks for a write that has already been made.

interface Write {
  name: string;
  key?: string | undefined;
}

export const MADE = "That write has been made, and its result is in this error's data. Do not send it another way.";
export const NEW_KEY = "To do it twice, keep the first call as it is and give the second a new :idempotency-key.";

export const keyConflict = ({ name, key }: Write, data?: Data): Reply =>
  refusal(
    "key-conflict",
    `tool/${name} was already called under the key ${JSON.stringify(key)} with other arguments.`,
    data,
  );

export const repeatedWrite = ({ name }: Write, data?: Data, advice = NEW_KEY): Reply =>
  refusal(
    "repeated-write",
    `tool/${name} was already called with these arguments, so it was not sent again. ${advice}`,
    data,
  );

export const alreadyDone = ({ name, key }: Write, earlier: { result: Data; mission: string }): Reply =>
  refusal(
    "already-done",
    `tool/${name} was already done ${key === undefined ? "with these arguments" : `for ${JSON.stringify(key)}`}, by mission ${earlier.mission}.`,
    earlier,
  );
