import { sameData } from "../data/canonical.ts";
import type { Data } from "../data/data.ts";
import type { Redactor } from "../data/redactor.ts";
import { type Database, timeOf } from "./database.ts";
import type { Labels } from "./labels.ts";
import { missionKey, missions } from "./missions.ts";
import type { PlannedWrite, WriteState } from "./outcome.ts";
import { type Plan, plans, type Signoff } from "./plans.ts";
import { type Owner, perMission, redactedRow, storedSecrets } from "./stored-secrets.ts";
import type { Row } from "./writes/rows.ts";

/** One write as an auditor sees it. Times are in ISO 8601, and what it lacks is null. */
export interface AuditRecord {
  id: string;
  /** When it was claimed or omitted. */
  at: string;
  tool: string;
  state: WriteState | "omitted";
  contradicted: boolean;
  key: string | null;
  idempotencyKey: string | null;
  args: Data;
  result: Data;
  message: string | null;
  mission: string;
  tenant: string | null;
  agent: string | null;
  labels: Labels;
  plan: string | null;
  /** Why its plan needed a person. */
  caution: string | null;
  approvers: { by: string; at: string; note: string | null }[];
  editedBy: string | null;
  /** How each of its doubts was ended, and whatever else was decided about it after it was sent. */
  rulings: { by: string; at: string; what: string }[];
  prunedAt: string | null;
  erasedBy: string | null;
}

const iso = (time: number): string => new Date(time).toISOString();

const placeIn = ({ writes }: Plan, { tool, args }: Row): PlannedWrite | undefined =>
  writes.find((write) => write.tool === tool && sameData(write.args, args));

/** A row of version 0.2.0 does not name its plan, which is then the latest approved one that lists it. */
function planOf(row: Row, known: readonly Plan[]): Plan | undefined {
  if (row.plan !== undefined) return known.find(({ id }) => id === row.plan);
  const wasApproved = ({ state, decision }: Plan): boolean =>
    state !== "stale" && state !== "rejected" && decision !== undefined;
  return known.findLast((plan) => wasApproved(plan) && plan.createdAt <= timeOf(row) && placeIn(plan, row));
}

function approversOf(plan: Plan | undefined, secrets: Redactor): AuditRecord["approvers"] {
  const decision = plan?.state === "rejected" ? undefined : plan?.decision;
  const signoffs: Signoff[] = [...(plan?.approvals ?? [])];
  if (decision && !signoffs.some(({ by }) => by === decision.by)) signoffs.push(decision);
  return signoffs.map(({ by, at, note }) => ({
    by,
    at: iso(at),
    note: note === undefined ? null : secrets.text(note),
  }));
}

/** Gives a function that joins a write to its mission and its plan, with its secrets hidden. */
export function auditor(database: Database): (row: Row) => Promise<AuditRecord> {
  const about = perMission(async (owner: Owner) => {
    const id = missionKey(owner.mission, owner.tenant);
    const [loaded, secrets] = await Promise.all([database.get(missions, id), storedSecrets(database, owner)]);
    const planned = (await database.list(plans, `mission/${id}`)).map(({ value }) => value);
    return { record: loaded?.value, secrets, planned };
  });
  return async (stored) => {
    const { record, secrets, planned } = await about(stored);
    const row = redactedRow(stored, secrets);
    const plan = planOf(stored, planned);
    const place = plan && placeIn(plan, stored);
    return {
      id: row.id,
      at: iso(timeOf(row)),
      tool: row.tool,
      state: row.state,
      contradicted: row.contradicted === true,
      key: row.key ?? null,
      idempotencyKey: row.idempotencyKey,
      args: row.args,
      result: row.result ?? null,
      message: row.message ?? null,
      mission: row.mission,
      tenant: row.tenant ?? null,
      agent: record?.subject ?? null,
      labels: record?.labels ?? {},
      plan: plan?.id ?? null,
      caution: place?.caution?.message ?? plan?.caution ?? null,
      approvers: approversOf(plan, secrets),
      editedBy: row.editedBy ?? null,
      rulings: row.history.map(({ by, at, what }) => ({ by, at: iso(at), what })),
      prunedAt: row.prunedAt ? iso(row.prunedAt) : null,
      erasedBy: record?.erasure?.by ?? null,
    };
  };
}

/** The writes that reviewers left out of a plan. Each has its reviewer's note as its `message`. */
export async function omissionsIn(database: Database, plan: Plan): Promise<AuditRecord[]> {
  if (!plan.writes.some(({ omitted }) => omitted)) return [];
  const [loaded, secrets] = await Promise.all([database.get(missions, plan.missionKey), storedSecrets(database, plan)]);
  secrets.learn(plan.writes.map(({ args }) => args));
  const signoffs = [...(plan.superseded ?? []), ...(plan.approvals ?? []), ...(plan.decision ? [plan.decision] : [])];
  return plan.writes.flatMap(({ tool, args, omitted, edited, caution }, index): AuditRecord[] => {
    if (!omitted) return [];
    const signoff = signoffs.find(({ omit }) => omit?.includes(omitted.because ?? index));
    const at = iso(signoff?.at ?? plan.createdAt);
    return [
      {
        id: `${plan.id}#${index}`,
        at,
        tool,
        state: "omitted",
        contradicted: false,
        key: null,
        idempotencyKey: null,
        args: secrets.withinCall(args),
        result: null,
        message: signoff?.note === undefined ? null : secrets.text(signoff.note),
        mission: plan.mission,
        tenant: plan.tenant ?? null,
        agent: plan.subject,
        labels: loaded?.value.labels ?? {},
        plan: plan.id,
        caution: caution?.message ?? null,
        approvers: [],
        editedBy: edited?.by ?? null,
        rulings: [{ by: omitted.by, at, what: "omitted" }],
        prunedAt: null,
        erasedBy: null,
      },
    ];
  });
}
