import { setTimeout as sleep } from "node:timers/promises";

const PATIENCE_MS = 3000;
const RETRY_MS = 50;
/** Settings can also be changed on a running server, so it is checked again this often. */
export const RECHECK_MS = 10_000;

/** Rides out a short outage. After that each call tries once, so that all fail promptly until it ends. */
export class Patience {
  /** A server that has never answered is not waited for. */
  private downSince: number | undefined = -Infinity;

  answered(): void {
    this.downSince = undefined;
  }

  /** Waits a moment and gives true, unless the outage has lasted too long to try again. */
  async allowsRetry(): Promise<boolean> {
    this.downSince ??= performance.now();
    return performance.now() - this.downSince <= PATIENCE_MS && sleep(RETRY_MS, true);
  }
}

/** What a server or its client said, which may quote what it was sent. */
export const withoutPasswords = (error: Error & { code?: string }, passwords: readonly string[]): string =>
  passwords.reduce((text, word) => text.replaceAll(word, "***"), error.message || `${error.code}`);
