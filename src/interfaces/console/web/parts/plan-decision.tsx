import type { PlanView, Signature, Status } from "../../views.ts";
import { count, counted, dateTime, duration, words } from "../format.ts";
import type { Amendments } from "./amendments.tsx";
import { Copyable } from "./code.tsx";
import { type Action, DecisionForm, type Fields, WhatFollows } from "./decision.tsx";
import { Panel } from "./layout.tsx";
import { Long, Text } from "./text.tsx";

const LISTED_ROWS = 20;

const Signed = ({ signature: { by, at, note, what }, remark }: { signature: Signature; remark?: string }) => (
  <div>
    <strong class="sentence">
      <Text>
        {what === "expired"
          ? "Expired with no decision"
          : `${words(what).replace(/^./, (first) => first.toUpperCase())} by ${by}`}
      </Text>
    </strong>
    <p class="muted">{[dateTime(at), remark].filter(Boolean).join(" · ")}</p>
    {note && (
      <blockquote>
        <Long excerpt={note} />
      </blockquote>
    )}
  </div>
);

function Signatures({ plan, status }: { plan: PlanView; status: Status }) {
  const { state, decision, approvals, approvers, superseded, late, next, mission, expiresAt } = plan;
  const isListed = approvals.some(({ by, at }) => by === decision?.by && at === decision.at);
  const isWaiting = mission.state === "queued" && status.workers === 0 && !plan.outcome;
  if (state === "pending" && approvers === 1 && !expiresAt && superseded.length === 0) return null;
  return (
    <div class="decision" role="status">
      {state === "pending" && approvers > 1 && (
        <strong>
          {approvals.length} of {approvers} approvals
        </strong>
      )}
      {expiresAt && (
        <p title={dateTime(expiresAt)}>
          It expires in {duration(Math.max(0, expiresAt - Date.now()))}, which rejects it.
        </p>
      )}
      {superseded.map((one, index) => (
        <Signed key={index} signature={one} remark="no longer counts, since the plan was changed" />
      ))}
      {[...approvals, ...(decision && !isListed ? [decision] : [])].map((one, index) => (
        <Signed key={index} signature={one} />
      ))}
      {plan.retries.map((one, index) => (
        <Signed key={index} signature={one} />
      ))}
      {late.map((one, index) => (
        <Signed key={index} signature={one} remark="came too late, and changed nothing" />
      ))}
      {state === "stale" && <p>It no longer held, so nothing was sent.</p>}
      {next && <a href={`#/plans/${next}`}>See the plan that followed</a>}
      {isWaiting && <WhatFollows mission={mission} status={status} />}
      {(plan.stall || (isWaiting && state === "approved")) && <Copyable text={plan.applyCommand} />}
    </div>
  );
}

function Retry({ id, stall }: PlanView) {
  const retry: Action = { label: "Try again", look: "primary", path: `/api/plans/${id}/retry` };
  const waive: Action = {
    label: "Send without the check",
    look: "danger",
    path: `/api/plans/${id}/approve`,
    body: () => ({ asRecorded: true }),
  };
  return <DecisionForm actions={stall?.canWaive ? [retry, waive] : [retry]} />;
}

interface Props {
  plan: PlanView;
  status: Status;
  amendments: Amendments;
  isFiltered: boolean;
}

export function PlanDecision({ plan, status, amendments: { omit, edits, clear }, isFiltered }: Props) {
  const { id, state, revision, affected, stall } = plan;
  const sending = plan.states.find(({ state }) => state === "held")?.count ?? 0;
  const undecided = affected.filter((row) => !edits[row - 1]);
  const noted = ({ note }: Fields) => ({ note: note || undefined });
  const approve: Action = {
    label: `Approve ${counted(sending, "write")}`,
    look: "primary",
    path: `/api/plans/${id}/approve`,
    body: (fields) => ({
      ...noted(fields),
      revision,
      ...(omit.length > 0 && { omit, keep: fields.keep ? undecided.map((row) => row - 1) : [] }),
      ...(Object.keys(edits).length > 0 && { editJson: edits }),
    }),
  };
  const reject: Action = {
    label: "Reject",
    look: "danger",
    path: `/api/plans/${id}/reject`,
    body: (fields) => ({ ...noted(fields), resume: fields.resume !== undefined }),
  };
  const rows = undecided.slice(0, LISTED_ROWS).join(", ") + (undecided.length > LISTED_ROWS ? "…" : "");
  return (
    <Panel title="Decision">
      <Signatures plan={plan} status={status} />
      <DecisionForm
        actions={[approve, reject]}
        question={state === "pending" && `revision ${revision}`}
        onDone={clear}
        hasWork={omit.length + Object.keys(edits).length > 0}
      >
        <label>
          Note
          <textarea name="note" rows={2} maxLength={10_000} placeholder="Optional. Recorded with the decision." />
        </label>
        {plan.canBeTold && (
          <label class="option">
            <input type="checkbox" name="resume" />
            On rejection, tell the agent the note and let it go on
          </label>
        )}
        {undecided.length > 0 && (
          <label class="option" key={rows}>
            <input type="checkbox" name="keep" />
            {`Send ${undecided.length > 1 ? "rows" : "row"} ${rows} all the same, though a row with the same id is left out`}
          </label>
        )}
        {isFiltered && <p class="problem">The table is filtered, but approval covers all {count(sending)}.</p>}
      </DecisionForm>
      {stall && stall.kind !== "stranded" && <Retry {...plan} />}
    </Panel>
  );
}
