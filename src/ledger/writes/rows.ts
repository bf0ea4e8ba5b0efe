import type { Data } from "../../data/data.ts";
import type { Contract } from "../../lisp/signatures/contract.ts";
import type { Type } from "../../lisp/signatures/type.ts";
import type { Collection, Database, Loaded } from "../database.ts";
import { Format } from "../format.ts";
import { type MissionRecord, tenantIndex } from "../missions.ts";
import type { Effect, WriteState } from "../outcome.ts";
import { termIndex } from "../terms.ts";
import { forgottenWrite } from "../tombstones.ts";

/** A read that failed, or a write that was declined before it was claimed. */
export interface Setback {
  tool: string;
  effect: "read" | "write";
}

export interface Row {
  /** The write's identity. */
  id: string;
  order: string;
  mission: string;
  tenant?: string | undefined;
  scope: string;
  tool: string;
  args: Data;
  /** What the program passed, where the tool's schema made something else of it. */
  given?: Data | undefined;
  /** Of the arguments that the program gave, which a reviewer may have edited since. */
  argsDigest: string;
  editedBy?: string | undefined;
  identity: "business-key" | "key" | "arguments";
  key?: string | undefined;
  /** What the tool is given as `idempotencyKey`. */
  idempotencyKey: string;
  /** How long `history` was when that key was made. */
  keySince?: number | undefined;
  /** Whoever ruled it not done asked for its next sending to have a new key. */
  freshKey?: boolean | undefined;
  /** The call that made it, or that last had it replayed. */
  holder: { mission: string; attempt: number; address: string };
  /** The call that made it, once another has had it replayed. */
  origin?: Row["holder"] | undefined;
  /** The rows of failed turns that a person saw it might repeat, and approved it all the same. */
  despite?: string[] | undefined;
  /** What its program had caught before it asked for this, so that this may have been in another write's place. */
  setbacks?: Setback[] | undefined;
  /** The plan that released it. */
  plan?: string | undefined;
  /** What it draws from a quota, while its state is one that counts. */
  share?: { counter: string; amount: string } | undefined;
  /** What it is found by. Versions up to 0.2.0 wrote none, and the first search adds them. */
  terms?: string[] | undefined;
  /** What its tool's result must be, so that a ruling can be checked where there are no tools. */
  returns?: Type | undefined;
  state: WriteState;
  result?: Data | undefined;
  /** Why it was declined or is in doubt, or why it is done and has no result. */
  message?: string | undefined;
  /** The latest sending: who holds it, and for how long they wait. */
  claim: { token: string; mission: string; epoch: number; timeoutMs: number; resent: boolean };
  /** On the store's clock. While a row is attempted, the time of its latest sending is the record's own. */
  sentAt?: number | undefined;
  firstSentAt?: number | undefined;
  /** Its call timed out, and may still be running in this process, which touches the row for as long as it is. */
  outstanding?: { machine: string; pid: number; leaseMs: number } | undefined;
  /** Every ending of a doubt, and every release. */
  history: { at: number; by: string; what: string }[];
  /** Its doubt was ruled on, and then its tool reported the opposite. It stays so until someone rules again. */
  contradicted?: true | undefined;
  /** Once an undo has claimed the row. Its claim, its `idempotencyKey` and any doubt are then the undo's. */
  undo?: { by: string; writeKey: string } | undefined;
  /** It was to be undone, and still stands: why. */
  notUndone?: string | undefined;
  /** The `order` that it had before it was undone and made again. */
  firstOrder?: string | undefined;
  prunedAt?: number | undefined;
}

/** Of a session or a chat, whose missions would otherwise each read all the writes of those before. */
export const scopeLog = (scope: string): string => `writes/${scope}`;

export const rows: Collection<Row> = {
  name: "write",
  fromTombstone: forgottenWrite,
  format: ({ editedBy, undo }) => (editedBy === undefined && !undo ? undefined : Format.third),
  changeLog: ({ scope, holder }) => (scope === holder.mission ? undefined : scopeLog(scope)),
  indexes: ({ state, scope, tenant, contradicted, terms = [] }) => [
    "all",
    ...terms.map(termIndex),
    `scope/${scope}`,
    ...(state === "done" ? [] : [`state/${state}`]),
    ...(contradicted ? ["contradicted"] : []),
    ...(tenant === undefined ? [] : [tenantIndex(tenant)]),
  ],
};

export const isFree = ({ state }: Row): boolean =>
  state === "declined" || state === "not-done" || state === "released" || state === "undone";
export const isUnsettled = ({ state }: Row): boolean => state === "attempted" || state === "in-doubt";

export const returnsOf = ({ type, advisory }: Contract): Row["returns"] =>
  advisory || type.kind === "any" ? undefined : type;

export const lastFirst = (made: Row[]): Row[] => made.sort((one, other) => (one.order < other.order ? 1 : -1));

export const effectOf = ({ tool, args, state, undo, notUndone, contradicted, editedBy }: Row): Effect => ({
  tool,
  args,
  state,
  ...(contradicted && { contradicted }),
  ...(notUndone !== undefined && { notUndone }),
  ...(undo && state !== "undone" && { undoing: true }),
  ...(editedBy !== undefined && { editedBy }),
});

/** The writes that a mission made, or had replayed to it after a failure. */
export const rowsOf = (database: Database, { id, scope }: MissionRecord): Promise<Loaded<Row>[]> =>
  database.list(rows, `scope/${scope}`, {}, ({ holder }) => holder.mission === id);
