import { type MissionView, STEP_FILTERS } from "../../views.ts";
import { useLive } from "../api.ts";
import { cost, count, counted, dateTime, duration } from "../format.ts";
import { batchLink } from "../parts/batch.tsx";
import { described } from "../parts/charts.tsx";
import { Value } from "../parts/code.tsx";
import { Choices, Pager } from "../parts/controls.tsx";
import { Facts, FailureNotice, Heading, Loaded, Notice, type PageProps, Panel } from "../parts/layout.tsx";
import { MissionActions, Wait } from "../parts/mission-actions.tsx";
import { Text } from "../parts/text.tsx";
import { Timeline } from "../parts/timeline.tsx";
import { withQuery } from "../route.ts";

const Standing = ({
  id,
  state,
  plan,
  doubts,
  error,
  obstacle,
  cancellation,
  undo,
  signals,
  notUndone,
  pruned,
}: MissionView) => (
  <>
    {error && <FailureNotice title="It failed" failure={error} />}
    {state === "planned" && (
      <Notice tone="waits" title="Its writes wait for approval">
        <a href={`#/plans/${plan}`}>Review the plan</a>
      </Notice>
    )}
    {state === "diverged" && (
      <Notice tone="waits" title="Its candidates did not agree">
        <a href={`#/votes/${id}`}>Compare them</a>
      </Notice>
    )}
    {doubts.length > 0 && (
      <Notice tone="waits" title="It has a write that may or may not have happened">
        {doubts.map((doubt) => (
          <a key={doubt.id} class="spaced" href={`#/doubts/${doubt.id}`}>
            Resolve <Text>{doubt.tool}</Text>
          </a>
        ))}
      </Notice>
    )}
    {obstacle && (
      <Notice tone="waits" title="No worker can run it">
        <Text>{obstacle}</Text>
      </Notice>
    )}
    {state === "abandoned" && <Notice tone="waits" title="Its host has gone. Running it again resumes it." />}
    {signals.map(({ name, by, at }, index) => (
      <Notice key={index} tone="quiet" title={<Text>{`Signal ${name} sent by ${by}`}</Text>}>
        {dateTime(at)}
      </Notice>
    ))}
    {cancellation && (
      <Notice
        tone="quiet"
        title={<Text>{undo ? `Undo asked for by ${undo.by}` : `Cancelled by ${cancellation.by}`}</Text>}
      >
        {dateTime((undo ?? cancellation).at)}
      </Notice>
    )}
    {notUndone > 0 && (
      <Notice tone="bad" title={`${counted(notUndone, "write")} could not be undone`}>
        <a href={`#/missions/${id}?steps=writes`}>See why</a>
      </Notice>
    )}
    {pruned && <Notice tone="quiet" title="It has been pruned: its input, history and result are erased." />}
  </>
);

const figuresOf = ({ subject, tenant, createdAt, workingMs, usage, attempts, writes, batch, labels }: MissionView) => ({
  Agent: subject,
  Tenant: tenant,
  Batch: batch && (
    <a href={batchLink(batch, tenant)}>
      <Text>{batch}</Text>
    </a>
  ),
  Labels: labels.join(", "),
  Started: dateTime(createdAt),
  "Working time": workingMs > 0 && duration(workingMs),
  Attempts: attempts > 1 && count(attempts),
  Turns: usage && usage.turns > 0 && count(usage.turns),
  "Tool calls": usage && count(usage.toolCalls),
  Writes: described(writes),
  "Tokens in / out": usage && usage.modelCalls > 0 && `${count(usage.inputTokens)} / ${count(usage.outputTokens)}`,
  Cost: usage && usage.cost > 0 && cost(usage.cost),
});

function History({
  mission: { steps, stepCounts, workingMs },
  filter,
}: {
  mission: MissionView;
  filter: string | undefined;
}) {
  const choices = STEP_FILTERS.filter((name) => stepCounts[name] > 0 || name === filter).map(
    (name): [string | undefined, string, number] => [name === "all" ? undefined : name, name, stepCounts[name]],
  );
  return (
    <Panel title="History" aside={<Choices name="steps" label="Steps" chosen={filter} choices={choices} />}>
      {steps.total > 0 ? (
        <Timeline steps={steps.items} workingMs={workingMs} />
      ) : (
        <p class="empty">Nothing is recorded yet.</p>
      )}
      <Pager slice={steps} />
    </Panel>
  );
}

function Mission({ mission, filter }: { mission: MissionView; filter: string | undefined }) {
  const { id, state, plan, input, value, pruned } = mission;
  const actions = (
    <>
      {plan && state !== "planned" && (
        <a class="button" href={`#/plans/${plan}`}>
          Its plan
        </a>
      )}
      {mission.isVoted && state !== "diverged" && (
        <a class="button" href={`#/votes/${id}`}>
          Its votes
        </a>
      )}
      <MissionActions {...mission} />
    </>
  );
  return (
    <div class="stack">
      <Heading title={mission.mission} under={["Missions", "#/missions"]} state={state} action={actions} />
      <Facts look="figures" facts={figuresOf(mission)} />
      <Standing {...mission} />
      {mission.wait && <Wait {...mission} />}
      {!pruned && (
        <>
          <div class="halves">
            <Panel title="Input">
              {input ? (
                <Value excerpt={input} />
              ) : (
                <p class="rest">Hidden until a worker has said which of its fields are secret.</p>
              )}
            </Panel>
            {value && (
              <Panel title="Result">
                <Value excerpt={value} />
              </Panel>
            )}
          </div>
          <History mission={mission} filter={filter} />
        </>
      )}
    </div>
  );
}

export function MissionPage({ id, query: { steps, from } }: PageProps) {
  const live = useLive<MissionView>(withQuery(`/api/missions/${id}`, { steps, from }));
  return <Loaded live={live}>{(mission) => <Mission mission={mission} filter={steps} />}</Loaded>;
}
