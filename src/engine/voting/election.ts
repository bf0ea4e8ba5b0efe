import { sameData } from "../../data/canonical.ts";
import type { Redactor } from "../../data/redactor.ts";
import { type Ballot, isWithheld, type VoteEntry } from "../../ledger/entries.ts";
import type { Journal } from "../../ledger/journal.ts";
import { type Ending, runtimeFailure, Stop, type Usage } from "../../ledger/outcome.ts";
import { payloadsOf } from "../../ledger/secrets.ts";
import { BY_QUORUM, latestVote } from "../../ledger/votes.ts";
import { providerError } from "../../models/failure.ts";
import { Cancellation } from "../../supervisors/cancellation.ts";
import type { Agent } from "../../tools/agent.ts";
import { Budget } from "../budget.ts";
import type { LoopEnding, Run } from "../frame.ts";
import type { Pass } from "../plans/apply.ts";
import { recheck } from "../plans/apply.ts";
import type { Stale } from "../plans/refresh.ts";
import { secretsSoFar } from "../secrets.ts";
import { agree, stanceOf } from "./agreement.ts";
import { type Assignment, ballotOf, type Commons, runCandidate } from "./candidate.ts";
import { elect, less, recordUndecided, releaseWinner } from "./elect.ts";
import { followersOf } from "./followers.ts";
import { askJudge, builtInJudge, differences } from "./judge.ts";
import { type Collector, collectHere, count, sharedReads } from "./poll.ts";
import type { Compare, VoteSettings } from "./settings.ts";

export interface ElectionOptions {
  settings: VoteSettings;
  pass: Pass;
  dry: boolean | undefined;
  model: string | undefined;
  agent: Agent | undefined;
  compare: Compare | undefined;
  /** Runs a round's candidates somewhere other than here. */
  collect: Collector | undefined;
}

/** The alias of the candidate that the mission follows. Its child agents' recorded turns were asked of that alias. */
export function leadingModel({ votes }: Journal): string | undefined {
  const vote = votes.findLast(({ won }) => won);
  return vote?.ballots.find(({ candidate }) => candidate === vote.won?.leader)?.model;
}

/** Runs a mission by vote. All that it knows is in the journal, so it resumes from wherever that ends. */
export class Election {
  private readonly run: Run;
  private readonly journal: Journal;
  private readonly options: ElectionOptions;
  private readonly compare: Compare | undefined;

  constructor(run: Run, journal: Journal, options: ElectionOptions) {
    this.run = run;
    this.journal = journal;
    this.options = options;
    // A host that resumes the mission without its caller's `compare` must not be more lenient than that might be.
    this.compare = options.compare ?? (options.settings.compares ? sameData : undefined);
  }

  async decide(): Promise<LoopEnding | Stale> {
    const { journal, options } = this;
    let vote = latestVote(journal.votes) ?? (await this.poll(0));
    if (vote.won?.unchecked && journal.entries.at(-1)?.type === "vote") {
      const stale = await recheck(this.run, journal, options.pass, "pick");
      if (stale) return stale;
      releaseWinner(journal);
    }
    for (;;) {
      if (!vote.won && vote.groups.length > 0) vote = await this.escalate(vote);
      if (!vote.won) return vote.groups.length > 0 ? { status: "diverged", groups: vote.groups } : failureOf(vote);
      const winning = vote.groups[vote.won.group];
      if (winning.complete && winning.writes.length === 0) return { status: "returned", value: winning.value };

      const ending = await options.pass(journal, { dry: options.dry, pauseBeforeAsking: true, clock: Date.now() });
      if (ending.status === "paused" && !journal.inForce.some(isWithheld)) vote = await this.poll(0);
      else if (this.goesBeyond(vote, ending)) vote = await this.confirm(vote, ending);
      else return ending;
    }
  }

  /** Whether the leader, given its writes' results, has asked for writes or given a value that nobody voted on. */
  private goesBeyond({ won, groups }: VoteEntry, ending: LoopEnding): boolean {
    if (!won?.sends || this.options.dry || this.journal.decided?.decision.plan !== undefined) return false;
    if (ending.status !== "returned" || won.by !== BY_QUORUM) return ending.status === "paused";
    return !agree({ ...groups[won.group], writes: [] }, stanceOf(this.journal, ending), this.compare);
  }

  /** Forks the candidates from where the mission stands. */
  private poll(escalations: number, told?: string): Promise<VoteEntry> {
    const { n, models, prompts } = this.options.settings;
    const refusal = this.refusal();
    if (refusal) throw new Stop(refusal);
    const [from, clock] = [this.journal.inForce.length, Date.now()];
    const assignments = Array.from({ length: n }, (_, candidate) => ({
      candidate,
      from,
      clock,
      model: models[candidate % models.length] ?? this.options.model,
      advice: [prompts[candidate % prompts.length], told].filter(Boolean).join("\n\n") || undefined,
    }));
    return this.round(assignments, this.options.collect ?? collectHere, { from, escalations });
  }

  /** Why a round cannot start. */
  private refusal(): Ending | undefined {
    const { quorum, models, escalate } = this.options.settings;
    const { host, limits } = this.run;
    for (const alias of models) {
      host.aliases.admit(alias);
      const model = host.aliases.resolve(alias);
      if ("error" in model) return { status: "provider-failure", error: model.error, model: alias, revision: null };
    }
    for (const step of escalate) {
      if (typeof step === "object" && host.grants.find(step.judge)?.callable.kind !== "agent")
        return runtimeFailure("unknown-agent", `The judge ${step.judge} is not one of this runtime's agents.`);
    }
    const left = limits.modelCalls - new Budget(limits, this.journal).usage.modelCalls;
    if (left >= quorum) return undefined;
    const message = `A quorum takes ${quorum} model calls, and ${left} are left of the modelCalls limit of ${limits.modelCalls}.`;
    const model = host.aliases.resolve(models[0] ?? this.options.model ?? this.options.agent?.model);
    const revision = "error" in model ? null : model.revision;
    return { status: "provider-failure", error: providerError("call-budget", message), model: model.alias, revision };
  }

  /** Runs the programs that agreed with the leader on from their writes' real results, and counts them again. */
  private confirm(vote: VoteEntry, ending: LoopEnding): Promise<VoteEntry> {
    const { run, journal } = this;
    const { from, won } = vote;
    const followers = followersOf(journal, vote);
    const clock = journal.inForce.reduce((latest, entry) => Math.max(latest, "at" in entry ? entry.at : 0), 0);
    const assignments = vote.ballots
      .filter(({ candidate }) => candidate === won?.leader || followers.has(candidate))
      .map(({ candidate, model }) => ({ candidate, model, from, clock, pauseBeforeAsking: true }));
    const ballotFor = async (one: Assignment, commons: Commons): Promise<Ballot> => {
      const entries = followers.get(one.candidate);
      return entries ? runCandidate(run, entries, one, commons) : ballotOf(one, journal, ending);
    };
    const collect: Collector = (poll, cast) =>
      Promise.all(assignments.map(async (one) => cast(await ballotFor(one, poll))));
    return this.round(assignments, collect, { from, escalations: 0, incumbent: won?.leader });
  }

  /** Gives the budget and cancellation that some rehearsals share, and a way to learn what they spent. */
  private commons(): Commons & { spent(): Partial<Usage> } {
    const budget = new Budget(this.run.limits, this.journal);
    const before = { ...budget.usage };
    const cancellation = new Cancellation(this.run.cancellation);
    const spent = () => less(budget.usage, before);
    return { budget, cancellation, read: sharedReads(), agent: this.options.agent, spent };
  }

  private async round(
    assignments: Assignment[],
    collect: Collector,
    facts: Pick<VoteEntry, "from" | "escalations" | "incumbent">,
  ): Promise<VoteEntry> {
    const { run, journal, compare } = this;
    const { quorum, patienceMs, start } = this.options.settings;
    // A second count asks no model, so there is nothing to save by holding its candidates back.
    const rules = { quorum, compare, patienceMs, ...(start && facts.incumbent === undefined && { start }) };
    const commons = this.commons();
    const counted = await count({ ...commons, run, journal, assignments }, collect, rules);
    const vote: VoteEntry = {
      type: "vote",
      at: Date.now(),
      quorum,
      ...facts,
      ...counted,
      ballots: counted.ballots.map((ballot) => this.withSecrets(ballot)),
      usage: commons.spent(),
      aliasCalls: commons.budget.aliasCalls,
    };
    if (run.cancellation.reason !== undefined) this.recordSpending(vote);
    run.cancellation.throwIfCancelled();
    if (!(vote.groups[0]?.candidates.length >= quorum)) return recordUndecided(journal, vote);
    return elect(journal, vote, { group: 0, by: BY_QUORUM, dry: this.options.dry });
  }

  private withSecrets(ballot: Ballot): Ballot {
    const known = secretsSoFar(this.run, this.journal, this.options.agent?.secrets);
    const secrets = known.isNeeded ? known.fieldsIn(ballot.entries.map(payloadsOf)) : [];
    return secrets.length > 0 ? { ...ballot, secrets } : ballot;
  }

  private recordSpending(vote: VoteEntry): void {
    this.journal.record({ ...vote, ballots: [], groups: [] });
  }

  /** Tries each escalation that is left, and gives the round that then stands. */
  private async escalate(undecided: VoteEntry): Promise<VoteEntry> {
    const { escalate } = this.options.settings;
    let vote = undecided;
    for (let used = vote.escalations; used < escalate.length && !vote.won; ) {
      const step = escalate[used++];
      if (step !== "round") vote = await this.judge(vote, step === "judge" ? undefined : step.judge);
      // Programs whose writes have been made cannot be written again.
      else if (vote.incumbent === undefined && !this.refusal()) {
        const next = await this.poll(used, `${differences(vote, this.secretsOf(vote))}\nWork it out again, with care.`);
        if (next.groups.length > 0) vote = next;
      }
    }
    return vote;
  }

  private secretsOf(vote: VoteEntry): Redactor {
    return secretsSoFar(this.run, this.journal, this.options.agent?.secrets).learn(payloadsOf(vote));
  }

  private async judge(vote: VoteEntry, named: string | undefined): Promise<VoteEntry> {
    const { run, journal, options } = this;
    const agent = named === undefined ? builtInJudge() : run.host.grants.find(named)?.callable;
    if (agent?.kind !== "agent") return vote;
    const model = agent.model ?? options.model ?? options.agent?.model ?? options.settings.models[0];
    const commons = { ...this.commons(), agent };
    const group = await askJudge(
      run,
      journal,
      vote,
      { name: named ?? "judge", model, secrets: this.secretsOf(vote) },
      commons,
    );
    commons.cancellation.detach();
    const judged = { ...vote, at: Date.now(), usage: commons.spent(), aliasCalls: commons.budget.aliasCalls };
    const by = named === undefined ? "judge" : `judge:${named}`;
    if (group !== undefined) return elect(journal, judged, { group, by, dry: options.dry });
    this.recordSpending(judged);
    run.cancellation.throwIfCancelled();
    return vote;
  }
}

const BLAME = ["runtime-failure", "provider-failure", "subject-failure"];

/** When nobody voted: our own failure before a provider's, and a provider's before a program's. */
function failureOf({ ballots }: VoteEntry): Ending {
  const failures = ballots.flatMap(({ failure }) => failure ?? []);
  return (
    BLAME.flatMap((blamed) => failures.filter(({ status }) => status === blamed))[0] ??
    runtimeFailure("no-ballots", "No candidate was run to its end.")
  );
}
