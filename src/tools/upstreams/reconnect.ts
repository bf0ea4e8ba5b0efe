import { setTimeout as sleep } from "node:timers/promises";

const FIRST_WAIT_MS = 250;
const LONGEST_WAIT_MS = 10_000;

interface Attempts {
  signal: AbortSignal;
  onFailure(error: unknown): void;
  /** Whether a call is waiting, which cuts a wait short. */
  isWanted?(): boolean;
}

/** Tries to open an upstream until that works or `signal` aborts. Its waits keep no process alive. */
export async function keepOpening(open: () => Promise<void>, { signal, onFailure, isWanted }: Attempts): Promise<void> {
  for (let waitMs = FIRST_WAIT_MS; !signal.aborted; waitMs = Math.min(2 * waitMs, LONGEST_WAIT_MS)) {
    try {
      return await open();
    } catch (error) {
      if (!signal.aborted) onFailure(error);
    }
    for (let waited = 0; waited < waitMs && !signal.aborted; waited += FIRST_WAIT_MS) {
      await sleep(FIRST_WAIT_MS, undefined, { ref: false });
      if (isWanted?.()) break;
    }
  }
}

/** Whether a failure to open is the network's or the service's, and so no sign of a mistake in the config. */
export function isPassing(error: unknown): boolean {
  const { status, data, cause, name, message } = Object(error);
  const code = status ?? data?.status;
  if (code >= 500 || code === 429 || name === "TimeoutError" || message === "fetch failed") return true;
  return (cause ?? data?.cause) !== undefined && isPassing(cause ?? data.cause);
}
