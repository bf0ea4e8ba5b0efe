import type { ComponentChildren } from "preact";
import type { ChangedRead, PlanView } from "../../views.ts";
import { useLive } from "../api.ts";
import { counted } from "../format.ts";
import { type Amendments, useAmendments } from "../parts/amendments.tsx";
import { CallLine, CallLines, Rest } from "../parts/calls.tsx";
import { InlineValue, Program, Value } from "../parts/code.tsx";
import { Choices, Pager, Search } from "../parts/controls.tsx";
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
  SkipToDecision,
  State,
  Time,
} from "../parts/layout.tsx";
import { Amounts, nameOf, tallyText } from "../parts/money.tsx";
import { PlanDecision } from "../parts/plan-decision.tsx";
import { mayPost, useReviewer } from "../parts/reviewer.tsx";
import { Long, Text } from "../parts/text.tsx";
import { lineAnchor, WritesTable } from "../parts/writes.tsx";
import { changed, type Query, withQuery } from "../route.ts";

const SEARCHABLE_WRITES = 10;

const STALLS: Record<string, string> = {
  failed: "It was approved, but carrying it out failed",
  stranded: "It was approved, but no worker fits it. It goes on when one that does is started",
  interrupted: "It was approved, but its host stopped while carrying it out",
  ruled: "Its doubts are resolved, and it waits to be taken up again",
};

const writeCount = ({ states }: PlanView): number => states.reduce((sum, { count }) => sum + count, 0);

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

type Choice = [string | undefined, ComponentChildren, number];

function Writes({ plan, query, amendments }: { plan: PlanView; query: Query; amendments: Amendments }) {
  const { states, writes, tools, cautioned } = plan;
  const reviewer = useReviewer();
  const canAmend = plan.state === "pending" && mayPost(reviewer, `/api/plans/${plan.id}/approve`);
  const choicesOf = (name: string, label: string, choices: Choice[]) =>
    (choices.length > 1 || query[name]) && (
      <Choices
        name={name}
        label={label}
        chosen={query[name]}
        choices={[[undefined, "All", writeCount(plan)], ...choices]}
      />
    );
  const byTool = Object.entries(tools).map(([tool, count]): Choice => [tool, <Text key={tool}>{tool}</Text>, count]);
  const byState = states.map((tally): Choice => [tally.state, nameOf(tally), tally.count]);
  const filters = (writeCount(plan) > SEARCHABLE_WRITES || query.state) && (
    <>
      {choicesOf("tool", "Tool", byTool)}
      {choicesOf("state", "State", cautioned > 0 ? [...byState, ["cautioned", "cautioned", cautioned]] : byState)}
      <Search name="search" label="Search arguments" value={query.search} />
    </>
  );
  return (
    <Panel title="Writes" aside={filters}>
      <Amounts states={states} />
      {writes.total > 0 ? (
        <WritesTable writes={writes.items} amendments={canAmend ? amendments : undefined} />
      ) : (
        <p class="empty">No writes to show.</p>
      )}
      <Pager slice={writes} />
    </Panel>
  );
}

function Plan({ plan, query, status, amendments }: { plan: PlanView; amendments: Amendments } & PageProps) {
  const { id, state, mission, programs, changes, error, readsAfterWrite, outcome, stall, caution, previous } = plan;
  const isFiltered = Boolean(query.tool || query.search || query.state);
  const side = (
    <>
      <PlanDecision plan={plan} status={status} amendments={amendments} isFiltered={isFiltered} />
      <Facts
        facts={{
          ...missionFacts(mission),
          Made: <Time at={plan.createdAt} />,
          Follows: previous && <a href={`#/plans/${previous}`}>{previous}</a>,
          "Led to": outcome && outcome !== mission.state && <State state={outcome} />,
          Plan: <code>{id}</code>,
        }}
      />
    </>
  );
  const title = mission.pruned
    ? `A plan for ${mission.mission}`
    : `${counted(writeCount(plan), "write")} for ${mission.mission}`;
  return (
    <div class="stack">
      <Heading
        title={title}
        under={INBOX}
        state={state}
        action={(state === "pending" || (stall && stall.kind !== "stranded")) && <SkipToDecision />}
      >
        {state === "pending" ? (
          "Approving sends exactly these writes, each once, if the reads behind them still hold."
        ) : (
          <strong class="outcome">{tallyText(plan.states)}</strong>
        )}
      </Heading>
      <Review side={side}>
        {stall && (
          <Notice tone="bad" title={STALLS[stall.kind]}>
            {stall.message && <Long excerpt={stall.message} />}
          </Notice>
        )}
        {caution && (
          <Notice tone="waits" title="It is held for a person">
            <Long excerpt={caution} />
          </Notice>
        )}
        {plan.cautioned > 0 && state === "pending" && (
          <Notice tone="waits" title={`A caution holds ${counted(plan.cautioned, "write")} for a person`}>
            <a href={changed({ state: "cautioned", from: undefined })}>Show which, and why</a>
          </Notice>
        )}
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
        <Writes plan={plan} query={query} amendments={amendments} />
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
  const { from, tool, search, state } = props.query;
  const amendments = useAmendments();
  const [omit, edited] = [amendments.omit.join(), Object.keys(amendments.edits).join()];
  const live = useLive<PlanView>(withQuery(`/api/plans/${props.id}`, { from, tool, search, state, omit, edited }));
  return <Loaded live={live}>{(plan) => <Plan plan={plan} amendments={amendments} {...props} />}</Loaded>;
}
