import type { Tally } from "../../ledger/outcome.ts";
import { callLines, counted, type Detail, programLines, shortened, totalsOf, valueText } from "./plan-text.ts";
import { suggested } from "./suggested.ts";
import { printable } from "./terminal.ts";

/** How a round went, in one line. */
export function tallyLine({ quorum, groups, winner, by, candidates }: Tally): string {
  const others = (["failed", "cancelled"] as const).flatMap((wanted) => {
    const { length } = candidates.filter(({ state }) => state === wanted);
    return length > 0 ? `${length} ${wanted}` : [];
  });
  const votes = groups.map((group) => group.candidates.length).join(" to ") || "no votes";
  const result =
    winner === undefined
      ? "no quorum"
      : by === "quorum"
        ? "agreed"
        : `group ${winner} picked by ${printable(by ?? "")}`;
  return `Vote of ${candidates.length}, quorum ${quorum}: ${[votes, ...others].join(", ")}; ${result}.`;
}

/** Each group with its value, its writes and its programs: what a person needs in order to pick one. */
export function groupLines({ groups, candidates }: Tally, detail: Detail): string[] {
  const failures = candidates.flatMap(({ candidate, error }) =>
    error ? `Candidate ${candidate} failed (${printable(error.reason)}): ${shortened(error.message, detail)}` : [],
  );
  const shown = groups.flatMap(({ value, writes, complete, candidates: members }, index) => {
    const authors = candidates.filter(({ candidate }) => members.includes(candidate));
    const result = complete ? `returns ${valueText(value, detail)}` : "has not returned yet";
    return [
      `Group ${index}: ${counted(members.length, "vote")}, ${totalsOf(writes)}, ${result}`,
      ...writes.flatMap((write) => callLines("+", write, detail)),
      ...authors
        .slice(0, detail.full ? undefined : 1)
        .flatMap(({ candidate, model, programs }) => [
          `  candidate ${candidate}${model === undefined ? "" : ` (${printable(model)})`}:`,
          ...programs.flatMap((program) => programLines(program, detail)),
        ]),
      "",
    ];
  });
  return [...shown, ...failures];
}

export const pickAdvice = (mission: string, tenant: string | undefined): string =>
  `To pick one: ${suggested("votes", "pick", mission, "GROUP", ...(tenant === undefined ? [] : ["--tenant", tenant]))}`;
