import type { Command } from "commander";
import { MissionApi } from "../../api/missions.ts";
import type { UndoOptions } from "../../api/undo.ts";
import type { Database } from "../../ledger/database.ts";
import { storedSecrets } from "../../ledger/stored-secrets.ts";
import { EXIT_CODES } from "./exit-codes.ts";
import { configPathOf } from "./location.ts";
import { callLines } from "./plan-text.ts";
import { redactedOutcome } from "./redacted.ts";
import { withDatabase } from "./store.ts";
import { emit, emitJson, printable, tell } from "./terminal.ts";

interface UndoFlags extends UndoOptions {
  json?: boolean | undefined;
}

async function undoWith(api: MissionApi, database: Database, mission: string, flags: UndoFlags): Promise<void> {
  const { tenant, by, json } = flags;
  const { state } = await api.undo(mission, { tenant, by });
  const stored = state === "queued" || state === "running" ? undefined : (await api.get(mission, { tenant }))?.outcome;
  if (!stored) {
    if (json) emitJson({ mission, status: "queued" });
    else emit("cancelled: a worker will undo its writes");
    return;
  }
  const outcome = redactedOutcome(stored, await storedSecrets(database, { mission, tenant }));
  const standing = outcome.effects.filter((effect) => effect.state === "done");
  if (outcome.status !== "cancelled") process.exitCode = EXIT_CODES[outcome.status];
  else if (standing.length > 0) process.exitCode = 1;
  if (json) return emitJson(outcome);
  const undone = outcome.effects.filter((effect) => effect.state === "undone");
  emit(
    [
      `undone: ${undone.length}`,
      ...undone.flatMap((write) => callLines("-", write, {})),
      ...(standing.length > 0 ? [`still standing: ${standing.length}`] : []),
      ...standing.flatMap((write) => [
        ...callLines("!", write, {}),
        `      ${printable(write.notUndone ?? "Its turn to be undone has not come.")}`,
      ]),
    ].join("\n"),
  );
  if (outcome.status === "in-doubt") tell(outcome.message);
  else if ("error" in outcome) tell(outcome.error.message);
}

/** Undoes a mission here if there is a config to give the tools, and otherwise leaves that to a worker. */
export async function undoCommand(command: Command, mission: string, flags: UndoFlags): Promise<void> {
  if (configPathOf(command) === undefined)
    return withDatabase(command, (database) => undoWith(new MissionApi(database), database, mission, flags));
  const { withStoredRuntime } = await import("./config.ts");
  return withStoredRuntime(command, ({ missions, host }) => undoWith(missions, host.database, mission, flags));
}
