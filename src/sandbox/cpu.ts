import type { ProgramError, ProgramLimits } from "../lisp/protocol.ts";

/** This process's processor time in milliseconds, which a busy machine does not inflate as it does the clock. */
export function cpuNow(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

export const cpuLimitError = ({ cpuMs }: ProgramLimits): ProgramError => ({
  reason: "cpu-limit",
  message: `The program ran past its cpuMs limit of ${cpuMs} ms. Look for a loop that never ends, or do less in one turn.`,
});
