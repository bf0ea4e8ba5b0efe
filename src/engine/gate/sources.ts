import { type Data, type DataMap, ownValue } from "../../data/data.ts";
import type { Journal } from "../../ledger/journal.ts";
import type { Caution } from "../../ledger/outcome.ts";
import type { Grants } from "../../tools/grants.ts";
import { type Asked, spelled } from "./partial-calls.ts";

const scalarsIn = (value: Data): string[] =>
  value === null ? [] : typeof value === "object" ? Object.values(value).flatMap(scalarsIn) : [String(value)];

const argument = (args: Data, name: string): Data =>
  ownValue(args as DataMap, name) ??
  Object.entries(args as DataMap).find(([key]) => spelled(key) === spelled(name))?.[1] ??
  null;

/**
 * What tools have given, for `from`. Only whole values count, so text that merely mentions one vouches for nothing. An
 * answer that has been taken back does not count either.
 */
export class Sources {
  private readonly journal: Journal;
  private readonly grants: Grants;
  private readonly byTool = new Map<string, { values: Set<string>; read: number }>();

  constructor(journal: Journal, grants: Grants) {
    this.journal = journal;
    this.grants = grants;
  }

  /** It quotes no value, since that may be a secret. */
  cautionFor({ tool, args, given, marks, unknowns }: Asked): Caution | undefined {
    const unvouched = Object.entries(tool.spec.from ?? {}).flatMap(([name, named]) => {
      if (unknowns && marks?.references?.some(([first]) => spelled(first) === spelled(name))) unknowns.wasRead = true;
      const tools = [named].flat();
      const wasGiven = (value: string): boolean => tools.some((source) => this.givenBy(source).has(value));
      const [sent, passed] = [args, given].map((either) => scalarsIn(argument(either, name)));
      // A schema may have tidied what the program passed.
      const isVouched = sent.every(wasGiven) || (passed.length > 0 && passed.every(wasGiven));
      return isVouched ? [] : [`Its ${name} is not a value that ${tools.join(" or ")} gave in this mission.`];
    });
    return unvouched.length > 0 ? { reason: "unknown-source", message: unvouched.join(" ") } : undefined;
  }

  private givenBy(tool: string): Set<string> {
    const given = this.byTool.get(tool) ?? { values: new Set<string>(), read: 0 };
    this.byTool.set(tool, given);
    for (const { inForce } = this.journal; given.read < inForce.length; given.read++) {
      const entry = inForce[given.read];
      if (entry.type !== "call" || entry.kind !== "tool" || !("value" in entry.reply)) continue;
      if (this.grants.isSame(entry.name, tool))
        for (const value of scalarsIn(entry.reply.value)) given.values.add(value);
    }
    return given.values;
  }
}
