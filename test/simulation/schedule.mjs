// What goes wrong in a story. Each kind says how often it is chosen, where it `fits`, and how to `make` it. Whoever
// it befalls asks the schedule for it: the world (reads and writes), the host, the model or the person.
import { statementsIn } from "./program.mjs";
import { ACCOUNTS } from "./world.mjs";

const atWrite = (weight) => ({
  weight,
  fits: ({ writes }) => writes.length > 0,
  make({ random, writes }) {
    const { tool, order } = random.pick(writes);
    return { at: `${tool} ${order}`, nth: 1 };
  },
});

const atCommit = (weight) => ({
  weight,
  // A session lives in its host's memory.
  fits: ({ story }) => story.driver !== "session",
  make: ({ random }) => ({ at: "commit", nth: random.between(1, 14), isApplied: random.chance(0.5) }),
});

const atReview = (weight, make) => ({
  weight,
  fits: ({ story }) => story.dryRun || story.approval || story.vote === "split",
  make: (place) => ({ at: "review", nth: place.random.pick([1, 1, 1, 2, 3]), ...make(place) }),
});

export const EVENTS = {
  "failed-read": {
    weight: 12,
    fits: ({ reads }) => reads.length > 0,
    make: ({ random, reads }) => ({ at: `read ${random.pick(reads).order}`, nth: random.pick([1, 1, 1, 2]) }),
  },
  decline: atWrite(10),
  "lost-request": atWrite(2),
  "lost-reply": atWrite(2),
  /** The call passes its timeout, and the service then carries it out. */
  timeout: atWrite(3),
  /** The host is cut off from its store for good, and another takes its place. */
  crash: atCommit(6),
  /** The same host has its store back once its mission has failed. */
  outage: atCommit(2),
  "provider-failure": {
    weight: 4,
    fits: ({ story }) => story.driver === "agent",
    make: ({ random }) => ({ at: "model", nth: random.between(1, 3) }),
  },
  "outside-change": atReview(24, ({ random, reads }) => ({
    account: random.pick(reads.flatMap(({ account }) => account ?? [])) ?? ACCOUNTS[0],
    cents: random.between(1, 40),
  })),
  rejection: atReview(6, ({ random }) => ({ resume: random.chance(0.8) })),
};

export function makeEvents(random, story) {
  const statements = statementsIn(story.program);
  const writes = statements.filter(({ kind }) => kind === "write");
  const reads = statements.filter(({ kind, order }) => order && kind !== "write");
  const place = { random, story, reads, writes };
  return Array.from({ length: random.between(1, 4) }, () => {
    const kind = random.weighted(EVENTS, ({ fits }) => fits(place));
    return { kind, ...EVENTS[kind].make(place) };
  });
}

/** Gives a function that counts each visit to a place, and gives the events that are due at that visit. */
export function scheduleOf(events) {
  const visits = new Map();
  return (place) => {
    visits.set(place, (visits.get(place) ?? 0) + 1);
    return events.filter(({ at, nth }) => at === place && nth === visits.get(place));
  };
}
