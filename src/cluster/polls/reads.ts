import { canonical, digest } from "../../data/canonical.ts";
import type { Run } from "../../engine/frame.ts";
import type { PassMode } from "../../engine/gate/gate.ts";
import { SharedReads } from "../../engine/gate/reads.ts";
import { type Loaded, nextOrder } from "../../ledger/database.ts";
import type { MissionRecord } from "../../ledger/missions.ts";
import { pollReads, whileWaiting } from "./record.ts";

type Read = NonNullable<PassMode["read"]>;

/**
 * Shares reads among candidates on any worker. The first to ask makes the read, and the others wait for its reply. If
 * it takes longer than a lease they make it too, and all use whichever reply is stored first.
 */
export function scatteredReads({ host, limits, cancellation }: Run, mission: Loaded<MissionRecord>): Read {
  const { database } = host;
  const poll = mission.value.id;
  const share: Read = async (call, live) => {
    const id = digest(canonical([poll, call.name, call.args]));
    const claim = { id, order: nextOrder(), poll };
    let reply: Awaited<ReturnType<Read>> | undefined;
    for (let looks = 0; ; looks++) {
      const stored = await database.get(pollReads, id);
      if (stored?.value.reply) return stored.value.reply;
      const isFree = !stored || reply !== undefined || stored.now > stored.at + limits.leaseMs;
      const ours = isFree && (await database.save(pollReads, stored, { ...claim, reply }, whileWaiting(mission)));
      if (!ours) {
        await cancellation.pause(looks);
        continue;
      }
      if (reply) return reply;
      try {
        reply = await live();
      } finally {
        // A failure is not kept, so that the next to ask tries for itself.
        if (!reply || "error" in reply) await database.commit(whileWaiting(mission).remove(pollReads, id, ours));
      }
      if ("error" in reply || (await database.save(pollReads, ours, { ...claim, reply }, whileWaiting(mission))))
        return reply;
    }
  };
  const own = new SharedReads();
  return (call, live) => own.join(call, () => share(call, live)).reply;
}
