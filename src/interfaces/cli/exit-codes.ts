import type { Status } from "../../ledger/outcome.ts";

/** For bad flags, a bad file or a bad config. */
export const USAGE_EXIT = 2;

export const EXIT_CODES: Record<Status, number> = {
  returned: 0,
  "subject-failure": 1,
  "provider-failure": 3,
  "runtime-failure": 4,
  "in-doubt": 5,
  planned: 6,
  diverged: 7,
  cancelled: 8,
  waiting: 9,
};
