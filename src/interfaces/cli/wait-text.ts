import type { Ending } from "../../ledger/outcome.ts";
import { printable, timeText } from "./terminal.ts";

export function waitText({ until, signal, signals, voting }: Ending & { status: "waiting" }): string {
  if (voting) return "for its candidates";
  const named = signal !== undefined && `for the signal ${printable((signals ?? [signal]).join(" or "))}`;
  return [named, until !== undefined && `until ${timeText(until)}`].filter(Boolean).join(", ");
}
