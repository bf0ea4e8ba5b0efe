import type { Candidate, Round, Status, VoteView } from "../../views.ts";
import { useLive } from "../api.ts";
import { count, counted } from "../format.ts";
import { CallLines } from "../parts/calls.tsx";
import { Program, Value } from "../parts/code.tsx";
import { type Action, DecisionForm, WhatFollows } from "../parts/decision.tsx";
import {
  Badge,
  Facts,
  FailureNotice,
  Heading,
  INBOX,
  Loaded,
  missionFacts,
  type PageProps,
  Panel,
  SkipToDecision,
} from "../parts/layout.tsx";
import { Sums } from "../parts/money.tsx";
import { Text } from "../parts/text.tsx";

const Author = ({ candidate: { candidate, model, programs }, open }: { candidate: Candidate; open: boolean }) => (
  <details open={open}>
    <summary class="band">
      <Text>{`Candidate ${candidate}${model ? ` · ${model}` : ""}`}</Text>
    </summary>
    {programs.map((source, index) => (
      <Program key={index} source={source} />
    ))}
  </details>
);

function Group({ round, index }: { round: Round; index: number }) {
  const { value, valueDiffersAt, totals, differing, shared, allWrites, candidates } = round.groups[index];
  const paths = valueDiffersAt.items.filter(Boolean).join(", ");
  const aside = (
    <>
      {round.winner === index && <Badge state="picked" />}
      <span class="hint always">
        {candidates.length} of {counted(round.size, "vote")}
      </span>
    </>
  );
  return (
    <Panel title={`Group ${index}`} aside={aside}>
      <div>
        <h3 class="band">{counted(differing.total + shared.total, "write")}</h3>
        {totals.sums.length > 0 && (
          <div class="sent">
            <Sums totals={totals} />
          </div>
        )}
        {differing.total > 0 && <h3 class="band">{count(differing.total)} that not every group has</h3>}
        <CallLines sign="+" calls={differing} />
        {shared.total > 0 && (
          <details open={round.groups.length === 1}>
            <summary class="band">{count(shared.total)} the same in every group</summary>
            <CallLines sign="+" calls={shared} />
          </details>
        )}
        {allWrites && (
          <details>
            <summary class="band">Every write, in order</summary>
            <Value excerpt={allWrites} />
          </details>
        )}
      </div>
      <div>
        <h3 class="band">
          Result <Text>{valueDiffersAt.total > 0 ? `differs${paths && ` at ${paths}`}` : ""}</Text>
        </h3>
        {value ? <Value excerpt={value} /> : <p class="rest">None yet: it goes on after its writes.</p>}
      </div>
      <div>
        {candidates.map((candidate, place) => (
          <Author key={candidate.candidate} candidate={candidate} open={place === 0} />
        ))}
      </div>
    </Panel>
  );
}

const RoundView = ({ round, title }: { round: Round; title: string }) => (
  <div class="stack">
    <h2>
      {title}{" "}
      <span class="muted">
        <Text>{round.by ? `decided by ${round.by}` : `no group had the ${round.quorum} votes it needed`}</Text>
      </span>
    </h2>
    <div class="groups">
      {round.groups.map((_, index) => (
        <Group key={index} round={round} index={index} />
      ))}
    </div>
    {round.abstained.map(
      ({ candidate, error }) =>
        error && <FailureNotice key={candidate} title={`Candidate ${candidate} failed`} failure={error} />,
    )}
  </div>
);

function Pick({ vote: { mission, epoch }, round }: { vote: VoteView; round: Round | undefined }) {
  const pick = (group: number): Action => ({
    label: `Pick group ${group}`,
    path: `/api/votes/${mission.id}/pick`,
    body: () => ({ group, epoch }),
  });
  return (
    <Panel
      title="Decision"
      aside={
        <span class="hint">The mission goes on with that group's writes. Those that need approval make a plan</span>
      }
    >
      <DecisionForm
        actions={round?.groups.map((_, group) => pick(group)) ?? []}
        question={round !== undefined && `epoch ${epoch}`}
      />
    </Panel>
  );
}

function Vote({ vote, status }: { vote: VoteView; status: Status }) {
  const { mission, rounds } = vote;
  const open = mission.state === "diverged" ? rounds.findLast(({ groups }) => groups.length > 0) : undefined;
  return (
    <div class="stack">
      <Heading title={`Votes for ${mission.mission}`} under={INBOX} action={open && <SkipToDecision />} />
      <Facts look="figures" facts={missionFacts(mission)} />
      {!open && <WhatFollows mission={mission} status={status} />}
      {rounds.length === 0 && <p class="empty panel">No vote is on record.</p>}
      {rounds.length > 0 && <RoundView round={rounds[rounds.length - 1]} title={`Round ${rounds.length}`} />}
      <div class="pick">
        <Pick vote={vote} round={open} />
      </div>
      {[...rounds.slice(0, -1).entries()].reverse().map(([index, round]) => (
        <RoundView key={index} round={round} title={`Round ${index + 1}`} />
      ))}
    </div>
  );
}

export const VotePage = ({ id, status }: PageProps) => (
  <Loaded live={useLive<VoteView>(`/api/votes/${id}`)}>{(vote) => <Vote vote={vote} status={status} />}</Loaded>
);
