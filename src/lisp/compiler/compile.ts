import { analyse } from "../analyser/analyse.ts";
import { claimsIn } from "../analyser/claims.ts";
import type { Environment } from "../analyser/context.ts";
import { DemandAnalysis } from "../analyser/demand.ts";
import { markIntent } from "../analyser/intent.ts";
import { ReachAnalysis } from "../analyser/reach.ts";
import type { Intent } from "../checks/slips.ts";
import type { Form } from "../forms.ts";
import type { Claim, Position } from "../protocol.ts";
import { positionOf, read } from "../reader.ts";
import type { Reach, Result, Value } from "../values/types.ts";
import { Generator } from "./generate.ts";
import { support } from "./support.ts";

/** A top-level name. */
export interface Cell {
  readonly name: string;
  /** What `def` gives. */
  readonly reference: Value;
  value: Value | undefined;
  /** The value for callers that were compiled when it could not suspend, and so cannot. */
  plain: Value | undefined;
  doc?: string | undefined;
}

/** What compiled code asks of its scope. */
export interface Globals {
  cell(name: string): Cell;
  define(cell: Cell, value: Value, doc: string | undefined): void;
  input(name: string): Value;
}

/** A compiled source. It holds no state, so one serves any number of scopes. */
export interface Unit {
  /** `base` is added to every source offset, so that a scope can tell its turns' positions apart. */
  run(scope: Globals, base: number): Result;
  mentionsGate: boolean;
  /** See `ReachAnalysis.losesGate`. */
  losesGate: boolean;
  tools: ({ name: string } & Position)[];
  intent: Intent;
  claims: [at: number, claim: Claim][];
  aliases: ReadonlyMap<string, string>;
  /** Of each name that a prelude defines. */
  reaches: ReadonlyMap<string, Reach | undefined>;
}

/** `closed` promises that nothing else in the scope, earlier or later, can reach the gate. */
export function compile(source: string, environment: Environment, closed: boolean): Unit {
  const analysed = (forms: Form[]) => {
    const { root, findings } = analyse(forms, environment);
    const intent = markIntent(findings);
    return {
      root,
      findings,
      intent,
      reach: closed && !findings.mentionsGate ? undefined : new ReachAnalysis(findings),
    };
  };
  const forms = read(source);
  const alone = analysed(forms);
  // Earlier functions were compiled for what the names that they call could do then.
  const callers = environment.callersOf?.(alone.reach?.raised ?? []) ?? [];
  const { root, findings, reach } = callers.length > 0 ? analysed([...callers, ...forms]) : alone;
  const { mentionsGate, aliases } = findings;
  const generator = new Generator(reach, reach && new DemandAnalysis(root, findings), environment.foreign === true);
  generator.program(root);
  const { constants, prologue, lines } = generator.out;
  const code = [
    '"use strict";',
    ...constants.map((_, index) => `const k${index} = constants[${index}];`),
    // A generator function is costly to make and to call for the first time, so one serves every scope.
    reach ? "const program = (function* (scope, base) {" : "return (function (scope, base) {",
    ...prologue,
    ...lines,
    reach ? "}); program.prototype = STEPS; return (scope, base) => drive(program(scope, base));" : "});",
  ];
  const run = new Function("constants", ...Object.keys(support), code.join("\n"))(constants, ...Object.values(support));
  const tools = [...alone.findings.tools].map(([name, at]) => ({ name, ...positionOf(source, at) }));
  const defined = environment.foreign ? [...findings.definitions.keys()] : [];
  const reaches = new Map(defined.map((name) => [name, reach?.ofGlobal({ kind: "global", name, at: 0 })]));
  // Last, since asking how far a name reaches marks it as called.
  const losesGate = reach?.losesGate ?? false;
  const claims = mentionsGate && !environment.foreign ? claimsIn(alone.findings) : [];
  return { run, mentionsGate, losesGate, tools, intent: alone.intent, claims, aliases, reaches };
}
