import { statSync } from "node:fs";
import type { Command } from "commander";
import { cancelUnfinished, recordKey, recordMission, unfinishedMissions } from "../../../engine/reconcile.ts";
import { valueOrThrow } from "../../../files/json.ts";
import { readRows } from "../../../files/read.ts";
import { backUp, move, restore, restoredFence, usingStore } from "../../../ledger/copy/copy.ts";
import type { Counts } from "../../../ledger/copy/pieces.ts";
import type { Database } from "../../../ledger/database.ts";
import { cancellations, type MissionRecord, missions } from "../../../ledger/missions.ts";
import { isOwned } from "../../../ledger/owner.ts";
import { type Opener, storeOpener } from "../../../ledger/stores/open.ts";
import type { Fence } from "../../../ledger/stores/store.ts";
import { exitWhenDone } from "../lifetime.ts";
import { checkedLocation, lacksLedger } from "../location.ts";
import { operator, storeOf, usingDatabase } from "../store.ts";
import { emit, table, tell } from "../terminal.ts";

const MOST_LISTED = 50;
const COLUMNS = ["tool", "key", "mission", "tenant", "state"];
/** In an exported ledger, the states of writes that left their keys free. */
const FREE = ["declined", "not-done", "released", "undone"];

const isBackup = (place: string): boolean => /\.(backup|gz)$/.test(place) && !place.includes("://");
const fenceOf = (location: string): Promise<Fence | undefined> =>
  usingStore(storeOpener(location), (store) => store.fence());
const setFence = (location: string, fence?: Fence): Promise<void> =>
  usingStore(storeOpener(location), (store) => store.setFence(fence));

function lasting(location: string): Opener {
  const opener = storeOpener(checkedLocation(location));
  if (!opener.folder && !opener.server) throw new Error(`${location} would be lost when this command ends.`);
  return opener;
}

function existing(location: string): Opener {
  if (lacksLedger(location)) throw new Error(`There is no ledger in ${location}.`);
  return lasting(location);
}

const report = ({ records, logItems, indexMembers }: Counts, then: string): void =>
  tell(`Copied and verified ${records} records, ${logItems} log items and ${indexMembers} index entries. ${then}`);

/** A write that is out when the fence goes up cannot be settled, and would arrive as a doubt. */
async function refuseIfBusy(location: string): Promise<void> {
  if (await fenceOf(location)) return;
  const running = await usingDatabase(location, (database) => database.list(missions, "state/running"));
  const { length } = running.filter(isOwned);
  if (length > 0)
    throw new Error(
      `Missions are running: ${length}. Stop the workers first, or add --force and resolve their doubts afterwards.`,
    );
}

async function copy(from: string, to: string, { force }: { force?: true }): Promise<void> {
  if (isBackup(from) || (!from.includes("://") && statSync(from, { throwIfNoEntry: false })?.isFile())) {
    if (isBackup(to)) throw new Error("Both are backups. One of the two must be a store.");
    const next = "It takes no writes until `onceover store reconcile` and `onceover store release`.";
    return report(await restore(from, lasting(to)), next);
  }
  const source = existing(from);
  if (isBackup(to))
    return report(await backUp(source, to), `The backup is ${to}, and it holds secrets as the store does.`);
  const target = lasting(to);
  if (!force) await refuseIfBusy(from);
  report(await move(source, target), `Use ${target.location} from now on: ${source.location} takes no more commits.`);
}

async function shard(location: string, { force }: { force?: true }): Promise<void> {
  if (!force) await refuseIfBusy(location);
  const { shardInPlace } = await import("../../../ledger/stores/redis-driver.ts");
  const where = storeOpener(location).location;
  const counts = await shardInPlace(location, (single, sharded) =>
    move(Object.assign(single, { location: where }), Object.assign(sharded, { location: `${where}, sharded` })),
  );
  if (counts) report(counts, "Start the workers and apps again.");
  else tell("It is already sharded.");
}

async function recordAll(database: Database, path: string, by: string): Promise<void> {
  const added = { keys: 0, missions: 0 };
  for await (const row of readRows(path, { textColumns: COLUMNS })) {
    const cells = Object(valueOrThrow(path, row));
    const [tool, key, mission, tenant, state] = COLUMNS.map((name) => String(cells[name] ?? "") || undefined);
    if (!mission && !(tool && key))
      throw new Error(
        `Line ${row.line} of ${path} needs a mission, or a tool and a key. Its columns can be: ${COLUMNS.join(", ")}.`,
      );
    if (tool && key && !FREE.includes(state ?? "") && (await recordKey(database, tool, key, tenant))) added.keys++;
    if (mission && (await recordMission(database, mission, tenant, by))) added.missions++;
  }
  tell(`Business keys that are now refused: ${added.keys}. Missions that will now not run: ${added.missions}.`);
}

/** Prints the missions that could still go on, and gives their number. */
async function listOpen(database: Database): Promise<number> {
  const listed: MissionRecord[] = [];
  let count = 0;
  for await (const record of unfinishedMissions(database))
    if (!(await database.get(cancellations, record.id)) && ++count <= MOST_LISTED) listed.push(record);
  const cells = listed.map(({ mission, tenant = "", state, plan = "" }) => [mission, tenant, state, plan]);
  if (count > 0) emit(table(["MISSION", "TENANT", "STATE", "PLAN"], cells));
  return count;
}

const OPEN_ADVICE =
  "Each may have gone on since the backup. Cancel those that did with `onceover missions cancel`, or all of them " +
  "with `onceover store reconcile --cancel-unfinished`.";

async function reconcile(
  location: string,
  flags: { sent?: string; cancelUnfinished?: true; by?: string },
): Promise<void> {
  if ((await fenceOf(location))?.kind !== "restored")
    throw new Error(
      "This store is not waiting to be reconciled. If you restored it by other means, run `onceover store hold`.",
    );
  await usingDatabase(location, async (database) => {
    if (flags.sent) await recordAll(database, flags.sent, operator(flags.by));
    if (flags.cancelUnfinished) await cancelUnfinished(database, operator(flags.by));
    const open = await listOpen(database);
    tell(open > 0 ? `Unfinished missions: ${open}. ${OPEN_ADVICE}` : "No mission is unfinished.");
    if (!flags.sent)
      tell(
        "If you have not yet done so, give the business keys and mission ids that were used since the backup with --sent FILE.",
      );
  });
}

async function release(location: string, flags: { resumeUnfinished?: true; abandonMove?: true }): Promise<void> {
  const fence = await fenceOf(location);
  if (!fence) return tell("It is not fenced.");
  if (fence.kind === "filling" || (fence.kind === "moved" && !fence.other)) throw new Error(fence.message);
  if (fence.kind === "moved" && !flags.abandonMove)
    throw new Error(`${fence.message} If that store has never been used and never will be, add --abandon-move.`);
  const open = fence.kind === "restored" && !flags.resumeUnfinished ? await usingDatabase(location, listOpen) : 0;
  if (open > 0) throw new Error(`Unfinished missions: ${open}. ${OPEN_ADVICE} If none did, add --resume-unfinished.`);
  await setFence(location);
  tell("It takes writes again.");
}

async function hold(location: string): Promise<void> {
  const fence = await fenceOf(location);
  if (fence && fence.kind !== "restored") throw new Error(fence.message);
  if (!fence) await setFence(location, restoredFence("by other means"));
  tell("It takes no writes until `onceover store reconcile` and `onceover store release`.");
}

export default function define(command: Command): void {
  const onStore =
    <Flags>(act: (location: string, flags: Flags) => Promise<void>) =>
    async (flags: Flags): Promise<void> =>
      act(await storeOf(command), flags);
  const force = ["--force", "also while missions are running, whose writes in flight become doubts"] as const;
  command.hook("preAction", exitWhenDone);
  command
    .command("copy")
    .description("move a store to a new one, back it up, or restore it; run it again if it is cut short")
    .argument("<from>", "a store, or a backup")
    .argument("<to>", "an empty store, or a new file that ends in .backup")
    .option(...force)
    .action(copy);
  command
    .command("shard")
    .description("spread a store that version 0.2.0 made in a Redis Cluster over all its primaries")
    .option(...force)
    .action(onStore(shard));
  command
    .command("hold")
    .description("stop all writes to a store that was restored by other means")
    .action(onStore(hold));
  command
    .command("reconcile")
    .description("tell a restored store what has happened since its backup")
    .option("--sent <file>", "what was done since, with the columns tool and key, or mission, and tenant if any")
    .option("--cancel-unfinished", "cancel every mission that could go on, and reject its plan")
    .option("--by <name>", "who is cancelling (default: your user name)")
    .action(onStore(reconcile));
  command
    .command("release")
    .description("let a restored or paused store take writes again")
    .option("--resume-unfinished", "none of its unfinished missions went on after the backup")
    .option("--abandon-move", "the store that it was moved to has never been used")
    .action(onStore(release));
}
