import type { ComponentChildren } from "preact";
import type { ChangedRead, PlanView, Status, ToolTotal } from "../../views.ts";
import { useLive } from "../api.ts";
import { count, counted, dateTime, grouped } from "../format.ts";
import { CallLine, CallLines, lineAnchor, Rest, WritesTable } from "../parts/calls.tsx";
import { Copyable, InlineValue, Program, Value } from "../parts/code.tsx";
import { Choices, Pager, Search } from "../parts/controls.tsx";
import { type Action, DecisionForm, type Fields, WhatFollows } from "../parts/decision.tsx";
import {
  Facts,
  FailureNotice,
  Heading,
  INBOX,
  Loaded,
  missionFacts,
  Notice,
  type PageProps,
  Panel,
  Review,
  State,
  Time,
} from "../parts/layout.tsx";
import { Long, Text } from "../parts/text.tsx";
import { type Query, withQuery } from "../route.ts";

const SEARCHABLE_WRITES = 10;

const writeCount = ({ totals }: PlanView): number => totals.reduce((sum, total) => sum + total.count, 0);

const asksForWrites = ({ marks }: PlanView["programs"][number]): boolean => Object.keys(marks).length > 0;

const Read = (read: ChangedRead) => (
  <>
    <CallLine sign="~" call={read} />
    <div class="differences">
      {read.differences.items.map(({ path, before, after }, index) => (
        <div key={index}>
          <Text>{path}</Text>
          <del>
            <InlineValue excerpt={before} />
          </del>
          →
          <ins>
            <InlineValue excerpt={after} />
          </ins>
        </div>
      ))}
      {read.differences.total === 0 && "Only secret fields differ."}
      <Rest sample={read.differences} />
    </div>
  </>
);

const Changes = ({ reads, added, removed }: NonNullable<PlanView["changes"]>) => (
  <Panel title="What changed" aside={<span class="hint">The plan before this went stale, so none of it was sent</span>}>
    <h3 class="band">Reads</h3>
    {reads.items.map((read, index) => (
      <Read key={index} {...read} />
    ))}
    <Rest sample={reads} />
    <h3 class="band">Writes</h3>
    <CallLines sign="−" calls={removed} />
    <CallLines sign="+" calls={added} />
    {added.total + removed.total === 0 && (
      <p class="rest">The same, but the model chose them after seeing the old answers.</p>
    )}
  </Panel>
);

const Amounts = ({ totals }: { totals: ToolTotal[] }) => (
  <div class="amounts">
    {totals.flatMap(({ tool, amounts }) =>
      amounts.map(({ name, sum, least, most }) => (
        <span key={`${tool} ${name}`}>
          <code>
            <Text>{`${tool}.${name}`}</Text>
          </code>{" "}
          adds up to <strong>{grouped(sum)}</strong>, from {grouped(least)} to {grouped(most)}
        </span>
      )),
    )}
  </div>
);

function Writes({ plan, query }: { plan: PlanView; query: Query }) {
  const { totals, writes } = plan;
  const isLong = writeCount(plan) > SEARCHABLE_WRITES;
  const tools = totals.map(({ tool, count }): [string, ComponentChildren, number] => [
    tool,
    <Text key={tool}>{tool}</Text>,
    count,
  ]);
  const filters = (
    <>
      {tools.length > 1 && isLong && (
        <Choices
          name="tool"
          label="Tool"
          chosen={query.tool}
          choices={[[undefined, "All", writeCount(plan)], ...tools]}
        />
      )}
      {isLong && <Search name="search" label="Search arguments" value={query.search} />}
    </>
  );
  return (
    <Panel title="Writes" aside={filters}>
      <Amounts totals={totals} />
      {writes.total > 0 ? <WritesTable writes={writes.items} /> : <p class="empty">No writes to show.</p>}
      <Pager slice={writes} />
    </Panel>
  );
}

function Decide({ plan, isFiltered }: { plan: PlanView; isFiltered: boolean }) {
  const noted = ({ note }: Fields) => ({ note: note || undefined });
  const actions: Action[] = [
    {
      label: `Approve ${counted(writeCount(plan), "write")}`,
      look: "primary",
      path: `/api/plans/${plan.id}/approve`,
      body: noted,
    },
    {
      label: "Reject",
      look: "danger",
      path: `/api/plans/${plan.id}/reject`,
      body: (fields) => ({ ...noted(fields), resume: fields.resume !== undefined }),
    },
  ];
  return (
    <DecisionForm actions={actions}>
      <label>
        Note
        <textarea name="note" rows={2} maxLength={10_000} placeholder="Optional. Recorded with the decision." />
      </label>
      <label class="option">
        <input type="checkbox" name="resume" />
        On rejection, tell the agent the note and let it go on
      </label>
      {isFiltered && <p class="problem">The table is filtered, but approval covers all {count(writeCount(plan))}.</p>}
    </DecisionForm>
  );
}

function Decided({ plan, status }: { plan: PlanView; status: Status }) {
  const { state, decision, next, mission } = plan;
  const isWaiting = mission.state === "queued" && status.workers === 0 && !plan.outcome;
  return (
    <div class="decision" role="status">
      <p>
        <strong>
          <Text>{`${state === "rejected" ? "Rejected" : "Approved"} by ${decision?.by}`}</Text>
        </strong>
        <br />
        <span class="muted">{decision && dateTime(decision.at)}</span>
      </p>
      {decision?.note && (
        <blockquote>
          <Long excerpt={decision.note} />
        </blockquote>
      )}
      {state === "stale" && <p>The world had changed, so nothing was sent.</p>}
      {next && <a href={`#/plans/${next}`}>See the plan that followed</a>}
      {isWaiting && <WhatFollows mission={mission} status={status} />}
      {isWaiting && state === "approved" && <Copyable text={plan.applyCommand} />}
    </div>
  );
}

function Plan({ plan, query, status }: { plan: PlanView } & PageProps) {
  const { id, state, mission, programs, changes, error, readsAfterWrite, outcome } = plan;
  const side = (
    <>
      <Panel title="Decision">
        {state === "pending" ? (
          <Decide plan={plan} isFiltered={Boolean(query.tool || query.search)} />
        ) : (
          <Decided plan={plan} status={status} />
        )}
      </Panel>
      <Facts
        facts={{
          ...missionFacts(mission),
          Made: <Time at={plan.createdAt} />,
          "Led to": outcome && outcome !== mission.state && <State state={outcome} />,
          Plan: <code>{id}</code>,
        }}
      />
    </>
  );
  return (
    <div class="stack">
      <Heading title={`${counted(writeCount(plan), "write")} for ${mission.mission}`} under={INBOX} state={state}>
        {state === "pending" && "Approving sends exactly these writes, each once, if the reads behind them still hold."}
      </Heading>
      <Review side={side}>
        {changes && <Changes {...changes} />}
        {error && <FailureNotice title="After these writes the program fails" failure={error} />}
        {!error && !plan.complete && (
          <Notice tone="quiet" title="This plan is partial">
            The mission goes on after it. Any further writes that need approval make another plan.
          </Notice>
        )}
        {plan.repeated > 0 && (
          <Notice tone="bad" title={`It has ${counted(plan.repeated, "repeated write")}`}>
            Each is identical to one that has been made already, or that comes earlier in this plan.
          </Notice>
        )}
        {mission.pruned && (
          <Notice tone="quiet" title="Its mission has been pruned, so its arguments and programs are erased." />
        )}
        <Writes plan={plan} query={query} />
        {readsAfterWrite.total > 0 && (
          <Panel title="Reads after a held write" aside={<span class="hint">They are made again once it is sent</span>}>
            <CallLines sign="!" calls={readsAfterWrite} />
          </Panel>
        )}
        {[...programs.entries()]
          .sort(([, a], [, b]) => Number(asksForWrites(b)) - Number(asksForWrites(a)))
          .map(([index, program]) => (
            <Panel key={index} title={programs.length > 1 ? `Program ${index + 1} of ${programs.length}` : "Program"}>
              <Program {...program} anchor={lineAnchor(index)} />
            </Panel>
          ))}
        <Panel title="Input">
          <Value excerpt={plan.input} />
        </Panel>
      </Review>
    </div>
  );
}

export function PlanPage(props: PageProps) {
  const { from, tool, search } = props.query;
  const live = useLive<PlanView>(withQuery(`/api/plans/${props.id}`, { from, tool, search }));
  return <Loaded live={live}>{(plan) => <Plan plan={plan} {...props} />}</Loaded>;
}
