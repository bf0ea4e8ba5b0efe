/** What one run of a batch may spend. */
export interface BatchBudget {
  cost?: number | undefined;
  tokens?: number | undefined;
  modelCalls?: number | undefined;
}

/** What a mission that was handed to the workers carries besides. Workers resume no other mission of their own accord. */
export interface Queueing {
  /** Lower runs first. */
  priority: number;
  /** The run of a batch that last asked for it, and as which row. */
  batch?: { run: string; line: number; budget?: BatchBudget | undefined } | undefined;
  /** Its worker has policies, which may take this long to decide its plan before that is left to a person. */
  reviewMs?: number | undefined;
  /** That worker died before they had ruled, and another has asked them again. */
  isReviewRepeated?: true | undefined;
  /** Why the last worker that looked at it had to leave it queued. */
  obstacle?: string | undefined;
  /** How many workers in a row have died under it while its journal stayed at `entries` entries. */
  deaths?: { count: number; entries: number } | undefined;
  /** It has stopped to wait, and what it had spent by then has been counted. */
  hasWaited?: true | undefined;
  /** How often workers have gone back to it to try to end a doubt. */
  inquiries?: number | undefined;
}
