import { setTimeout as sleep } from "node:timers/promises";
import { uniqueToken } from "../../database.ts";
import type { Change } from "../store.ts";
import type { Partition, Result, Step } from "./partition.ts";
import { type Part, split } from "./placement.ts";

// Two-phase commit, for a change that lies in several partitions. docs/sharding.md has the argument.

/** How long a transaction that is in the way may stay undecided before its host is taken for dead. */
const ABORT_AFTER_MS = 1000;
const LONGEST_BACKOFF_MS = 50;

interface Pending {
  index: number;
  home: Part;
  others: Part[];
}

type Addressed = Step & { partition: number };

const namesOf = ({ home, others }: Pending): string[] => [home, ...others].flatMap(({ names }) => names);

/**
 * The changes that can go now without passing one that they share a name with. A name can be shared within a round
 * only at home, where one script takes the changes in order.
 */
function nextRound(pending: readonly Pending[]): Pending[] {
  const [atHome, closed] = [new Set<string>(), new Set<string>()];
  return pending.filter((change) => {
    const away = change.others.flatMap(({ names }) => names);
    const mustWait = namesOf(change).some((name) => closed.has(name)) || away.some((name) => atHome.has(name));
    for (const name of away) closed.add(name);
    for (const name of change.home.names) (mustWait ? closed : atHome).add(name);
    return !mustWait;
  });
}

export class Transactions {
  private readonly partitions: readonly Partition[];

  constructor(partitions: readonly Partition[]) {
    this.partitions = partitions;
  }

  /** One call at a time. */
  async commit(changes: readonly Change[]): Promise<{ now: number; applied: boolean[] }> {
    const { pass } = changes[0];
    const outcome = { now: 0, applied: new Array<boolean>(changes.length) };
    const blockedSince = new Map<string, number>();
    let pending = changes.map((change, index): Pending => {
      const [home, ...others] = split(change, pass === "filling");
      return { index, home, others };
    });
    for (let tries = 0; pending.length > 0; ) {
      const blockers = await this.round(nextRound(pending), pass, outcome);
      pending = pending.filter(({ index }) => outcome.applied[index] === undefined);
      if (blockers.length === 0) continue;
      // Two hosts that block each other both let go, and must not come back together.
      await sleep(Math.random() * Math.min(LONGEST_BACKOFF_MS, 2 ** ++tries));
      for (const { id } of blockers) blockedSince.set(id, blockedSince.get(id) ?? performance.now());
      const isOverdue = (id: string): boolean => performance.now() - (blockedSince.get(id) as number) > ABORT_AFTER_MS;
      await Promise.all(blockers.map(({ id, partition }) => this.resolve(partition, id, isOverdue(id))));
    }
    return outcome;
  }

  /** Carries out, in one partition, what the home of another host's transaction has decided. */
  async resolve(partition: number, id: string, abortsIfUndecided: boolean): Promise<void> {
    const home = this.partitions[Number.parseInt(id, 10)];
    const [decision] = (await home.take([{ kind: abortsIfUndecided ? "abort" : "ask", id }])).results;
    if (decision === "undecided") return;
    const change = decision === "committed" ? await this.partitions[partition].preparedPart(id) : undefined;
    await this.partitions[partition].take([{ kind: "finish", id, ...(change && { part: { change } }) }]);
  }

  /** Tries each change once, notes those that end, and gives the transactions that were in the way of the rest. */
  private async round(
    changes: readonly Pending[],
    pass: Change["pass"],
    outcome: { now: number; applied: boolean[] },
  ): Promise<{ id: string; partition: number }[]> {
    const attempts = changes.map((change) => {
      const id = change.others.length > 0 ? `${change.home.partition}.${uniqueToken()}` : "";
      const step = (kind: Step["kind"], part: Part): Addressed => ({ kind, id, part, partition: part.partition });
      return {
        ...change,
        id,
        prepares: change.others.map((part) => step("prepare", part)),
        apply: step("apply", change.home),
      };
    });
    const results = new Map<Addressed, Result>();
    const isDone = (step: Addressed): boolean => results.get(step) === "done";
    await this.takeAll(
      attempts.flatMap(({ prepares }) => prepares),
      results,
      pass,
    );

    const waiting = new Set<string>();
    const ready = attempts.filter(({ index, prepares, home }) => {
      if (prepares.some((step) => results.get(step) === "refused")) outcome.applied[index] = false;
      else if (prepares.every(isDone) && !home.names.some((name) => waiting.has(name))) return true;
      else for (const name of home.names) waiting.add(name);
      return false;
    });
    const now = await this.takeAll(
      ready.map(({ apply }) => apply),
      results,
      pass,
    );
    outcome.now ||= now;
    for (const { index, apply } of ready)
      if (isDone(apply) || results.get(apply) === "refused") outcome.applied[index] = isDone(apply);

    const finishes = attempts.flatMap(({ prepares, apply }) =>
      prepares
        .filter(isDone)
        .map(
          ({ id, partition, part }): Addressed => ({ kind: "finish", id, partition, ...(isDone(apply) && { part }) }),
        ),
    );
    await this.takeAll(finishes, results);
    for (const { id, apply } of ready) if (id && isDone(apply)) this.partitions[apply.partition].finished.push(id);

    return [...results]
      .filter(([, result]) => /^blocked:./.test(result))
      .map(([{ partition }, result]) => ({ id: result.slice("blocked:".length), partition }));
  }

  /** One script for each partition. Gives the time in the first. */
  private async takeAll(
    steps: readonly Addressed[],
    results: Map<Addressed, Result>,
    pass?: Change["pass"],
  ): Promise<number> {
    const byPartition = new Map<number, Addressed[]>();
    for (const step of steps) if (!byPartition.get(step.partition)?.push(step)) byPartition.set(step.partition, [step]);
    const times = [...byPartition].map(async ([partition, own]) => {
      const taken = await this.partitions[partition].take(own, pass);
      for (const [index, step] of own.entries()) results.set(step, taken.results[index]);
      return taken.now;
    });
    return (await Promise.all(times))[0] ?? 0;
  }
}
