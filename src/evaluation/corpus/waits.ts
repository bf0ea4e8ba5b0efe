import type { Served, Wait } from "../../engine/frame.ts";
import type { Recording } from "./recording.ts";

/** Ends each wait of a new program at once. It is given the recording's signals in turn, and then times out. */
export function skippingWaits({ turns }: Recording, startedAt: number): (wait: Wait) => Served {
  const left = turns
    .flatMap(({ calls }) => calls)
    .filter(({ kind }) => kind === "wait")
    .sort((one, other) => one.at - other.at);
  let now = startedAt;
  return ({ signal, ms, until }) => {
    const place = signal === undefined ? -1 : left.findIndex(({ args }) => (args as Wait).signal === signal);
    const [recorded] = place < 0 ? [] : left.splice(place, 1);
    now = Math.max(now, recorded?.at ?? until ?? now + (ms ?? 0));
    return { reply: recorded?.reply ?? { value: null }, at: now };
  };
}
