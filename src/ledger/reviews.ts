import { digest } from "../data/canonical.ts";
import { REDACTED } from "../data/redact.ts";
import { Redactor } from "../data/redactor.ts";
import { writeText } from "./entries.ts";
import { Journal } from "./journal.ts";
import type { PlannedWrite } from "./outcome.ts";
import type { Plan } from "./plans.ts";
import { Subjects } from "./writes/subjects.ts";

// What was rejected, omitted or edited in a session or a chat binds its later programs, so it has to outlast the plan.

export type Reviewers = Partial<Record<"omittedBy" | "editedBy" | "rejectedBy", string | undefined>>;

/** All that pruning keeps of such a write. */
export interface PrunedReview extends Reviewers {
  tool: string;
  /** The digest of its `writeText`. */
  text: string;
  /** The digests of its ids. With none, it may have been about anything. */
  ids: string[];
}

export const reviewLog = (scope: string): string => `reviews/${scope}`;

/** Undefined for a write that nobody objected to. */
export function reviewersOf(plan: Plan, { omitted, edited }: PlannedWrite): Reviewers | undefined {
  const rejectedBy = plan.state === "rejected" ? plan.decision?.by : undefined;
  const reviewers = { rejectedBy, omittedBy: omitted?.by, editedBy: edited?.by };
  return rejectedBy !== undefined || omitted || edited ? reviewers : undefined;
}

export function prunedReviews(plan: Plan): PrunedReview[] {
  const subjects = new Subjects(new Journal());
  const secrets = new Redactor(plan.secrets).learn(plan.input);
  return plan.writes.flatMap((write) => {
    const reviewers = reviewersOf(plan, write);
    if (!reviewers) return [];
    // A short secret's hash would give it away, and a reference is not yet an id.
    const shown = secrets.withinCall(write.args);
    const { ids, possible } = subjects.of(shown);
    const isKnown = ids.length > 0 && !write.references && !ids.some((id) => `[${id}]` === REDACTED);
    const digests = isKnown ? possible.map((id) => digest(id)) : [];
    return [{ ...reviewers, tool: write.tool, text: digest(writeText(write)), ids: digests }];
  });
}
