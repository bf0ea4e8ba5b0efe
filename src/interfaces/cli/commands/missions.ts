import { writeFile } from "node:fs/promises";
import { type Command, InvalidArgumentError } from "commander";
import { MISSION_STATES, MissionApi } from "../../../api/missions.ts";
import { toData } from "../../../data/convert.ts";
import { toJson } from "../../../data/json.ts";
import { addressOf, type Entry } from "../../../ledger/entries.ts";
import { OBSTACLES } from "../../../ledger/erase.ts";
import type { Labels } from "../../../ledger/labels.ts";
import type { MissionDetail, MissionState, MissionSummary } from "../../../ledger/missions.ts";
import type { Outcome } from "../../../ledger/outcome.ts";
import { knowsItsSecrets, secretsIn } from "../../../ledger/secrets.ts";
import { addLabel } from "../flags.ts";
import { defineFork } from "../fork.ts";
import { redactedJournal } from "../redacted.ts";
import {
  addListFlags,
  addPeriodFlags,
  brief,
  type ListFlags,
  operator,
  printFields,
  printList,
  withDatabase,
} from "../store.ts";
import { suggested } from "../suggested.ts";
import { emit, emitJson, printableLines, tell, timeText } from "../terminal.ts";
import { undoCommand } from "../undo.ts";
import { waitText } from "../wait-text.ts";

interface Flags {
  tenant?: string;
  by?: string;
  json?: boolean;
}

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

function duration(text: string): number {
  const [, count, unit] = /^(\d+)([smhd])$/.exec(text === "0" ? "0s" : text) ?? [];
  if (!unit) throw new InvalidArgumentError("Write it as in 30d, 12h, 5m or 0s.");
  return Number(count) * UNIT_MS[unit];
}

/** A context is for tools alone. */
const shown = <T extends MissionSummary>(mission: T): T => ({ ...mission, context: undefined });

function redacted(mission: MissionDetail): MissionDetail {
  const secrets = secretsIn(mission);
  return {
    ...shown(mission),
    outcome: mission.outcome && (secrets.data(toData(mission.outcome)) as unknown as Outcome),
    // Until a host has taken it, a journal holds only the input.
    journal: knowsItsSecrets(mission) ? redactedJournal(mission.journal, secrets) : [],
  };
}

const stateText = ({ state, abandoned, prunedAt }: MissionSummary): string =>
  state + (abandoned ? ", abandoned" : prunedAt ? ", pruned" : "");

function lineFor(entry: Entry): string[] {
  switch (entry.type) {
    case "attempt":
      return [`attempt ${entry.number} at ${timeText(entry.at)}`];
    case "turn":
      return [`turn ${entry.address}`, (entry.program ?? entry.reply?.text ?? "").replace(/^/gm, "    ")];
    case "call":
      return [
        `  ${addressOf(entry)} ${entry.how ?? entry.kind} ${entry.name} ${brief(entry.args)} → ${brief(entry.reply)}`,
      ];
    case "verdict":
      return entry.failed ? [`  ${entry.address} failed${entry.error ? `: ${entry.error.message}` : ""}`] : [];
    case "lost":
      return [`  ${entry.address} failed within a saga, which is undone`];
    case "failure":
      return [`  ${entry.address} the model ${entry.model} failed: ${entry.error.reason}`];
    case "rewind":
      return [entry.decision ? `run again, as decided by ${entry.decision.by}` : "run again, with fresh reads"];
    default:
      return [];
  }
}

function printMission(mission: MissionDetail): void {
  const { outcome, cancellation } = mission;
  printFields({
    mission: mission.mission,
    tenant: mission.tenant,
    subject: mission.subject,
    labels: mission.labels && toJson(mission.labels),
    erased: mission.erasure && `${timeText(mission.erasure.at)} by ${mission.erasure.by}`,
    state: stateText(mission),
    created: timeText(mission.createdAt),
    updated: timeText(mission.updatedAt),
    waiting: outcome?.status === "waiting" ? waitText(outcome) : undefined,
    plan: mission.plan,
    cancelled: cancellation && `${timeText(cancellation.at)} by ${cancellation.by}`,
    undo: mission.undo && `asked ${timeText(mission.undo.at)} by ${mission.undo.by}`,
    usage: mission.usage && toJson(mission.usage),
    value: outcome?.status === "returned" ? toJson(outcome.value) : undefined,
    error: outcome && "error" in outcome ? `${outcome.error.reason}: ${outcome.error.message}` : undefined,
  });
  if (mission.journal.length > 0) emit(`\n${printableLines(mission.journal.flatMap(lineFor).join("\n"))}`);
  if (outcome?.status === "in-doubt") tell(outcome.message);
}

async function existing(api: MissionApi, name: string, tenant: string | undefined): Promise<MissionDetail> {
  const mission = await api.get(name, { tenant });
  if (mission) return mission;
  throw new Error(`There is no mission ${name}${tenant ? ` of the tenant ${tenant}` : " without a tenant"}.`);
}

export default function define(command: Command): void {
  const withApi = (use: (api: MissionApi) => Promise<void>): Promise<void> =>
    withDatabase(command, (database) => use(new MissionApi(database)));

  addPeriodFlags(addListFlags(command.command("list").description("list or search missions"), MISSION_STATES))
    .option("--search <text>", "only with this label, or this key or id in a write")
    .option("--label <name=value>", "only with this label (repeatable)", addLabel)
    .action(({ label: labels, ...flags }: ListFlags<MissionState> & { label?: Labels }) =>
      withApi((api) =>
        printList(flags, async (filter) => (await api.list({ ...filter, labels })).map(shown), {
          MISSION: (mission) => mission.mission,
          TENANT: (mission) => mission.tenant ?? "",
          STATE: stateText,
          SUBJECT: (mission) => mission.subject,
          UPDATED: (mission) => timeText(mission.updatedAt),
          REASON: (mission) => mission.reason ?? "",
        }),
      ),
    );

  const about = (name: string, description: string): Command =>
    command
      .command(name)
      .description(description)
      .argument("<mission>", "a mission's id")
      .option("--tenant <name>", "its tenant, if it has one")
      .option("--json", "print JSON");

  about("show", "show a mission, its outcome and its journal").action((name: string, { tenant, json }: Flags) =>
    withApi(async (api) => {
      const mission = await existing(api, name, tenant);
      (json ? emitJson : printMission)(redacted(mission));
    }),
  );

  defineFork(about("fork", "run a mission on from before one of its turns, as a dry run"), lineFor);

  about("undo", "end a mission for good, and undo its writes, last first")
    .option("--by <name>", "who is undoing it (default: your user name)")
    .action((name: string, flags: Flags) => undoCommand(command, name, { ...flags, by: operator(flags.by) }));

  about("cancel", "end a mission for good, and reject the plan that it waits on")
    .option("--by <name>", "who is cancelling it (default: your user name)")
    .option("--undo", "also undo its writes")
    .action((name: string, { tenant, by, json, undo }: Flags & { undo?: boolean }) =>
      undo
        ? undoCommand(command, name, { tenant, by: operator(by), json })
        : withApi(async (api) => {
            const mission = await api.cancel(name, { tenant, by: operator(by) });
            if (json) emitJson(shown(mission));
            else if (mission.state === "cancelled") emit("cancelled");
            else if (mission.state === "running")
              emit("cancelling: it claims no more writes, and ends when those in flight have");
            else emit(`not cancelled: it had already ended as ${stateText(mission)}`);
          }),
    );

  command
    .command("save")
    .description("save the program of a mission that returned in one turn as a workflow")
    .argument("<mission>", "a mission's id")
    .argument("<file>", "the .clj file to create")
    .option("--tenant <name>", "its tenant, if it has one")
    .action((name: string, file: string, { tenant }: Flags) =>
      withApi(async (api) => {
        const { state, journal } = await existing(api, name, tenant);
        if (state !== "returned")
          throw new Error(`The mission ${name} is ${state}. Only one that returned can be saved.`);
        const [{ workflowSource }, { loadConfig }] = await Promise.all([
          import("../../../evaluation/save-workflow.ts"),
          import("../config.ts"),
        ]);
        const { agents = {} } = await loadConfig(command);
        await writeFile(file, workflowSource(journal, agents), { flag: "wx" });
        tell(`Saved. Run it with: ${suggested("run", file)}`);
      }),
    );

  command
    .command("erase")
    .description("erase one subject's data: cancel and prune its missions, and remove their labels and keys' text")
    .option("--label <name=value>", "the missions that have this label (repeatable)", addLabel)
    .option("--mission <id>", "this mission")
    .option("--tenant <name>", "only this tenant's")
    .option("--by <name>", "who is erasing it (default: your user name)")
    .option("--json", "print JSON")
    .action(({ label: labels, mission, tenant, by, json }: Flags & { label?: Labels; mission?: string }) => {
      if (!labels && mission === undefined)
        throw new Error("Say what to erase: --label customer=c-7, or --mission ID.");
      return withApi(async (api) => {
        const erased = await api.erase({ labels, mission, tenant, by: operator(by) });
        if (json) emitJson(erased);
        else emit(`erased missions: ${erased.missions}, writes: ${erased.writes}, plans: ${erased.plans}`);
        for (const { mission: name, reason } of erased.remaining) tell(`${name} is not erased. ${OBSTACLES[reason]}`);
        if (erased.remaining.length > 0) throw new Error("Some of the data remains. Deal with that, and erase again.");
      });
    });

  command
    .command("prune")
    .description("erase the payloads of finished missions; their ids, business keys and doubts are kept")
    .option(
      "--older-than <duration>",
      "only those that ended this long ago, as in 30d; needed unless --mission is given",
      duration,
    )
    .option("--mission <id>", "only this mission")
    .option("--tenant <name>", "only this tenant's")
    .option("--json", "print JSON")
    .action(({ olderThan, mission, tenant, json }: Flags & { olderThan?: number; mission?: string }) => {
      if (olderThan === undefined && mission === undefined)
        throw new Error(
          "Say what to prune: --older-than 30d, or --mission ID. --older-than 0s erases even what has only just ended.",
        );
      return withApi(async (api) => {
        const pruned = await api.prune({ olderThanMs: olderThan, mission, tenant });
        if (json) return emitJson(pruned);
        emit(
          `pruned missions: ${pruned.missions}, writes: ${pruned.writes}, plans: ${pruned.plans}; doubts kept: ${pruned.doubtsKept}`,
        );
      });
    });
}
