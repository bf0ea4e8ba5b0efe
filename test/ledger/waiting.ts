import { vi } from "vitest";

export const until = (condition) => vi.waitUntil(condition, { timeout: 60_000, interval: 10 });

export function latch() {
  let open;
  const opened = new Promise((resolve) => {
    open = () => resolve(null);
  });
  return { open, opened };
}
