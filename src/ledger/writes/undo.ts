import { digest } from "../../data/canonical.ts";
import { messageOf, type ToolCall } from "../../tools/call.ts";
import type { Grants } from "../../tools/grants.ts";
import type { Loaded } from "../database.ts";
import { announce } from "../events.ts";
import { resendDelay, type Sender, type Sent } from "./dispatch.ts";
import type { KnownRows } from "./known-rows.ts";
import { type Row, rows } from "./rows.ts";

// An undo is claimed, sent and settled on the row of the write that it reverses. So the write's key is never free while
// the undo's fate is unknown, and becomes free in the very commit that records it.

/** What an undo shares with the mission's other writes. */
interface Writes {
  sender: Sender;
  known: KnownRows;
  mission: string;
  callOf(row: Row, grants: Grants): Promise<ToolCall | undefined>;
  attempt(
    write: ToolCall & Pick<Row, "id" | "argsDigest">,
    before: Loaded<Row>,
    draft: Row,
    within: Sender["cancellation"],
  ): Promise<{ row: Loaded<Row> | undefined; sent: Sent | undefined }>;
}

/** The row as its undo claims it. The undo has a key of its own, and its own window for re-sends. */
const draftOf = (row: Row, by: string): Row => ({
  ...row,
  undo: { by, writeKey: row.idempotencyKey },
  idempotencyKey: digest(`${row.idempotencyKey} undo`),
  notUndone: undefined,
  firstSentAt: undefined,
});

/** Records why a write still stands, so that every listing of it says so. */
async function leaveStanding(writes: Writes, done: Loaded<Row>, why: string): Promise<void> {
  const { lease } = writes.sender;
  const marked = await lease.database.update(rows, done.value.id, async (current, transaction) => {
    if (current?.value.state !== "done" || current.value.order !== done.value.order) return undefined;
    await lease.verify();
    announce(lease.permitted(transaction), current.value, { type: "write", state: "not-undone", row: done.value.id });
    return { ...current.value, notUndone: why };
  });
  writes.known.note(marked ?? done);
}

/** Undoes one of the mission's writes, or records why it stands. Stops the mission if the undo's outcome is unknown. */
export async function undoWrite(writes: Writes, id: string, grants: Grants, by: string): Promise<void> {
  const { cancellation } = writes.sender;
  for (let sendings = 1; ; ) {
    const done = writes.known.get(id);
    // An operator may have released it meanwhile, and it may since have become another mission's.
    if (done?.value.state !== "done" || done.value.holder.mission !== writes.mission) return;
    const { tool, argsDigest } = done.value;
    const call = await writes.callOf(done.value, grants);
    if (!call) return leaveStanding(writes, done, `This runtime has no tool ${tool} that takes its arguments.`);
    if (!call.tool.spec.undo) return leaveStanding(writes, done, `${tool} has no undo.`);
    const { row, sent } = await writes.attempt(
      { ...call, id, argsDigest },
      done,
      draftOf(done.value, by),
      cancellation,
    );
    if (!row) return;
    if (row.value.state !== "done" || !sent) continue;
    const wasDeclined = sent.row.value.state === "done";
    const delay = resendDelay(wasDeclined, sent, sendings);
    if (delay === undefined) {
      const why = wasDeclined ? `Its undo was declined: ${messageOf(sent.error)}` : "Its undo kept being lost.";
      return leaveStanding(writes, row, why);
    }
    sendings++;
    await cancellation.sleep(delay);
  }
}
