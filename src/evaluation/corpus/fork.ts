import type { StoredOptions } from "../../engine/admission.ts";
import type { LoopEnding } from "../../engine/frame.ts";
import type { Host } from "../../engine/host.ts";
import { stanceOf } from "../../engine/voting/agreement.ts";
import { leadingModel } from "../../engine/voting/election.ts";
import { addressOf, type Entry, isMade } from "../../ledger/entries.ts";
import { Journal } from "../../ledger/journal.ts";
import type { MissionDetail } from "../../ledger/missions.ts";
import type { Stance, Usage } from "../../ledger/outcome.ts";
import { restore } from "../../ledger/preludes.ts";
import { rows } from "../../ledger/writes/rows.ts";
import { refuseUnknownOptions } from "../../tools/descriptor.ts";
import { CorpusError } from "./corpus-error.ts";
import { OfflineRun } from "./offline.ts";

export interface ForkOptions {
  /** The first turn that is not kept. */
  turn: number;
  tenant?: string | undefined;
  /** In place of the mission's own alias. */
  model?: string | undefined;
  /** Run at that turn in place of asking the model. */
  program?: string | undefined;
}

export interface Fork {
  /** `paused` means that it stopped at its writes. */
  ending: LoopEnding;
  /** What it would have written. */
  writes: Stance["writes"];
  /** Its entries from the fork on. */
  journal: Entry[];
  usage: Usage;
}

/**
 * Runs a mission on from before one of its turns, with real reads and the preludes that it began with. Its writes are
 * held, and in no plan: the mission itself may already have made them, so nobody must be able to apply them.
 */
export async function fork(host: Host, mission: MissionDetail, options: ForkOptions): Promise<Fork> {
  refuseUnknownOptions("A fork", options, ["turn", "tenant", "model", "program"]);
  if (mission.prunedAt) throw new CorpusError(`The mission ${mission.mission} has been pruned.`);
  const whole = new Journal(mission.journal);
  const address = String(options.turn);
  const turn = whole.at(address)?.turn;
  if (!turn || !Number.isInteger(options.turn)) {
    const count = whole.inForce.filter((entry) => entry.type === "turn" && !entry.address.includes("/")).length;
    throw new CorpusError(`The mission ${mission.mission} has no turn ${address}: it had ${count}.`);
  }
  const { program } = options;
  if (program !== undefined && !turn.reply)
    throw new CorpusError("Only a turn that a model wrote can be given another program.");

  const kept = whole.inForce
    .slice(0, whole.inForce.indexOf(turn))
    .map((entry) => ({ ...entry, usage: undefined }) as Entry);
  const journal = new Journal([{ type: "job", job: whole.job }, whole.attempt as Entry, ...kept]);
  if (program !== undefined && turn.reply) {
    const reply = { ...turn.reply, text: `\`\`\`clojure\n${program}\n\`\`\``, cutOff: false };
    journal.record({ ...turn, program, reply, usage: undefined });
  }
  const versions = whole.inForce.find((entry) => entry.type === "preludes")?.versions ?? {};
  const grants = host.grants.withLibrary(await restore(versions, host.database));
  const stored = mission.options as StoredOptions;
  const caller = { mission: mission.mission, tenant: mission.tenant, context: mission.context };
  const run = new OfflineRun({ ...host, grants }, { caller, limits: stored.limits, scope: mission.scope });

  // The ledger is as it was at the fork: it has the writes of the turns that were kept, and none that came later.
  const made = kept.filter(isMade);
  const found = await host.database.getMany(
    rows,
    made.map(({ write }) => write.row),
  );
  for (const [index, row] of found.entries()) if (row) run.writes.assume(row.value, journal, addressOf(made[index]));

  const model = options.model ?? leadingModel(whole) ?? stored.model;
  const { ending, gate } = await run.pass(journal, { rehearsal: true }, model);
  const writes = ending.status === "paused" ? stanceOf(journal, ending).writes : [];
  return { ending, writes, journal: journal.inForce.slice(kept.length), usage: gate.budget.usage };
}
