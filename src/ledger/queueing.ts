/** What a mission that was handed to the workers carries besides. Workers resume no other mission of their own accord. */
export interface Queueing {
  /** Lower runs first. */
  priority: number;
  /** The batch that it is a row of, and the run of that batch which last asked for it. */
  batch?: { id: string; run: string } | undefined;
  /** Why the last worker that looked at it had to leave it queued. */
  obstacle?: string | undefined;
  /** How many workers in a row have died under it while its journal stayed at `entries` entries. */
  deaths?: { count: number; entries: number } | undefined;
  /** How often workers have gone back to it to try to end a doubt. */
  inquiries?: number | undefined;
}
