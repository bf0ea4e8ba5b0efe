import { setTimeout as sleep } from "node:timers/promises";
import { Cancellation } from "../../supervisors/cancellation.ts";
import { argumentsFor, type ToolCall } from "../../tools/call.ts";
import { withDeadline } from "../../tools/deadline.ts";
import type { Database, Loaded } from "../database.ts";
import type { Ending } from "../outcome.ts";
import { storeFlag } from "../stores/flag.ts";
import { type Sender, send } from "./dispatch.ts";
import { mayStillBeRunning } from "./outstanding.ts";
import { permitFor } from "./permits.ts";
import { isUnsettled, type Row, rows } from "./rows.ts";
import { doneWith, resolve } from "./transitions.ts";

const RESENDS = 3;
const RESEND_BACKOFF_MS = 50;
const DOUBTS_EXPLAINED = 5;

/** What to check, and the commands that record the finding. */
export function adviceOn({ id, tool, message = "", idempotencyKey, undo }: Row, database: Database): string {
  const command = (ruling: string): string => `onceover ledger resolve ${id} ${ruling}${storeFlag(database.location)}`;
  return (
    `${undo ? "The undo of " : ""}${tool} may or may not have happened: ${message.replace(/\.?$/, ".")} ` +
    `Check with its service (idempotency key ${idempotencyKey}). If it happened, run \`${command("--done RESULT_JSON")}\`; ` +
    `if not, \`${command("--not-done")}\`. Then run the mission again.`
  );
}

export function inDoubt(doubted: readonly Row[], database: Database): Ending {
  const advice = doubted.slice(0, DOUBTS_EXPLAINED).map((row) => adviceOn(row, database));
  const more = doubted.length - advice.length;
  if (more > 0)
    advice.push(`And ${more} more: \`onceover ledger list --state in-doubt${storeFlag(database.location)}\`.`);
  return {
    status: "in-doubt",
    rows: doubted.map(({ id, tool, args }) => ({ id, tool, args })),
    message: advice.join("\n"),
  };
}

/** The doubts that a mission is still trying to end. While there is one, it claims no other write. */
export class OpenDoubts {
  private readonly ids = new Set<string>();
  private waiting: (() => void)[] = [];

  get any(): boolean {
    return this.ids.size > 0;
  }

  open(id: string): void {
    this.ids.add(id);
  }

  close(id: string): void {
    if (!this.ids.delete(id) || this.any) return;
    for (const wake of this.waiting) wake();
    this.waiting = [];
  }

  allClosed(): Promise<void> {
    return new Promise((wake) => this.waiting.push(wake));
  }
}

async function reconcile(sender: Sender, call: ToolCall, doubted: Loaded<Row>): Promise<Loaded<Row> | undefined> {
  const { lease, caller, limits } = sender;
  const { idempotencyKey, claim, sentAt = doubted.at } = doubted.value;
  const wasRunning = mayStillBeRunning(doubted);
  const permit = await permitFor(call, sender, lease.clock, new Cancellation());
  const ask = withDeadline(
    (context) => permit.run((given) => call.tool.spec.reconcile?.(argumentsFor(call), given), context),
    {
      caller,
      clock: lease.clock,
      idempotencyKey,
      timeoutMs: claim.timeoutMs,
    },
  );
  const finding = await ask.catch(() => undefined).finally(permit.leave);
  if (typeof finding !== "object" || finding === null) return undefined;
  const isNotDone = "notDone" in finding && finding.notDone === true;
  if ("done" in finding && !isNotDone)
    return resolve(lease.database, doubted, doneWith(finding.done, limits.valueBytes), "reconcile");
  // Until its deadline has passed and its call has ended, a write that has not happened yet still may. Both are judged
  // from before the hook looked.
  const counts = isNotDone && !("done" in finding) && !wasRunning && doubted.now >= sentAt + claim.timeoutMs;
  return counts ? resolve(lease.database, doubted, { state: "not-done" }, "reconcile") : undefined;
}

/** Tries what the tool offers to end a doubt, and gives the row as it then stands. */
export async function endDoubt(sender: Sender, call: ToolCall, doubted: Loaded<Row>): Promise<Loaded<Row>> {
  const { idempotent } = call.tool.spec;
  const reload = async (): Promise<Loaded<Row>> => (await sender.lease.database.get(rows, doubted.value.id)) ?? doubted;
  // Another mission may have ended this doubt, and then put a write of its own in doubt under the same business key.
  const isStillOpen = ({ value }: Loaded<Row>): boolean =>
    value.state === "in-doubt" && value.argsDigest === doubted.value.argsDigest;
  let row = await reload();
  for (let resends = 0; idempotent && resends < RESENDS && isStillOpen(row); resends++) {
    if (row.now >= (row.value.firstSentAt ?? row.at) + idempotent.forMs) break;
    const sent = await send(sender, call, row, row.value);
    if (sent?.row.value.state === "in-doubt" && resends < RESENDS - 1) await sleep(RESEND_BACKOFF_MS * 4 ** resends);
    row = sent && !isUnsettled(sent.row.value) ? sent.row : await reload();
  }
  // `reconcile` tells whether the write happened, which says nothing of its undo.
  if (!isStillOpen(row) || row.value.undo || !call.tool.spec.reconcile) return row;
  return (await reconcile(sender, call, row)) ?? reload();
}
