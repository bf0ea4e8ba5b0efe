import { useRef } from "preact/hooks";
import { type MissionView, STEP_FILTERS } from "../../views.ts";
import { useLive } from "../api.ts";
import { cost, count, dateTime, duration } from "../format.ts";
import { Value } from "../parts/code.tsx";
import { Choices, Pager } from "../parts/controls.tsx";
import { DecisionForm } from "../parts/decision.tsx";
import { Facts, FailureNotice, Heading, Loaded, Notice, type PageProps, Panel } from "../parts/layout.tsx";
import { Text } from "../parts/text.tsx";
import { Timeline } from "../parts/timeline.tsx";
import { withQuery } from "../route.ts";

const CANCELLABLE = ["queued", "running", "abandoned", "interrupted", "waiting", "planned", "in-doubt", "diverged"];

function Cancel({ id }: MissionView) {
  const dialog = useRef<HTMLDialogElement>(null);
  return (
    <>
      <button type="button" onClick={() => dialog.current?.showModal()}>
        Cancel…
      </button>
      <dialog ref={dialog} class="panel" aria-label="Cancel this mission">
        <header>
          <h2>Cancel this mission?</h2>
          <button type="button" class="link" onClick={() => dialog.current?.close()}>
            Keep it
          </button>
        </header>
        <DecisionForm actions={[{ label: "Cancel the mission", look: "danger", path: `/api/missions/${id}/cancel` }]}>
          <p class="muted">It ends for good and makes no more writes. Those it has made stay made.</p>
        </DecisionForm>
      </dialog>
    </>
  );
}

const Standing = ({ id, state, plan, doubts, error, obstacle, cancellation, pruned }: MissionView) => (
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
      <Notice tone="waits" title="It stopped at a write that may or may not have happened">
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
    {cancellation && (
      <Notice tone="quiet" title={<Text>{`Cancelled by ${cancellation.by}`}</Text>}>
        {dateTime(cancellation.at)}
      </Notice>
    )}
    {pruned && <Notice tone="quiet" title="It has been pruned: its input, history and result are erased." />}
  </>
);

const figuresOf = ({ subject, tenant, createdAt, workingMs, usage }: MissionView) => ({
  Agent: subject,
  Tenant: tenant,
  Started: dateTime(createdAt),
  "Working time": workingMs > 0 && duration(workingMs),
  Turns: usage && count(usage.turns),
  "Tool calls": usage && count(usage.toolCalls),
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
      {mission.hasVotes && state !== "diverged" && (
        <a class="button" href={`#/votes/${id}`}>
          Its votes
        </a>
      )}
      {CANCELLABLE.includes(state) && !mission.cancellation && <Cancel {...mission} />}
    </>
  );
  return (
    <div class="stack">
      <Heading title={mission.mission} under={["Missions", "#/missions"]} state={state} action={actions} />
      <Facts look="figures" facts={figuresOf(mission)} />
      <Standing {...mission} />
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
