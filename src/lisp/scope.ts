import type { Data, DataMap } from "../data/data.ts";
import { settle } from "../data/settled.ts";
import { ScopeChecks } from "./checks/scope-checks.ts";
import { RequestExporter } from "./closure-serialisation.ts";
import { compile, type Unit } from "./compiler/compile.ts";
import { SourceError, Thrown } from "./errors.ts";
import { Suspects } from "./library/unread.ts";
import { enter, exceed, exceedMemory, Halt, machine, type Running } from "./machine.ts";
import { Namespace } from "./namespace.ts";
import type { Library } from "./preludes/library.ts";
import type {
  Answer,
  Ending,
  Field,
  Path,
  Position,
  ProgramError,
  ProgramLimits,
  Step,
  Turn,
  Verdict,
} from "./protocol.ts";
import { positionOf } from "./reader.ts";
import { type Completion, Scheduler, type Surroundings } from "./scheduler.ts";
import type { Setting } from "./setting.ts";
import { Branch } from "./suspension.ts";
import { Exporter } from "./values/export.ts";
import { preview } from "./values/print.ts";
import { pathsTo } from "./values/references.ts";
import type { Lazy } from "./values/sequence.ts";
import type { Value } from "./values/types.ts";
import { watch } from "./values/watch.ts";

/** Measures what a scope's programs use. The sandbox supplies it, since this folder reads no clock and no heap. */
export interface Gauge {
  /** Halts the program if its turn is past a limit. */
  check(limits: ProgramLimits): void;
}

const OUTPUT_CHARACTERS = 4000;
const VALUE_CHARACTERS = 1500;
const DEFINITION_CHARACTERS = 160;
const MESSAGE_CHARACTERS = 1000;

const MOST_ASSUMED = 10_000;

const NO_SETTING: Setting<Library> = {};

const CACHED_UNITS = 500;
const CACHED_SOURCE_LENGTH = 20_000;
const units = new Map<string, Unit>();

/** Code, never results, is kept for sources that start a scope, so that V8 need not optimise them again. */
function compileFirst(
  source: string,
  namespace: Namespace,
  closed: boolean,
  { library, visible }: Setting<Library>,
): Unit {
  if (source.length > CACHED_SOURCE_LENGTH) return compile(source, namespace, closed);
  const { edition } = machine.running;
  const key =
    closed && !library && edition > 1 ? source : `\0${closed} ${edition} ${library?.id} ${visible}\0${source}`;
  let unit = units.get(key);
  if (!unit) {
    unit = compile(source, namespace, closed);
    if (units.size >= CACHED_UNITS) units.delete(units.keys().next().value as string);
    units.set(key, unit);
  }
  return unit;
}

const shorten = (text: string): string =>
  text.length > MESSAGE_CHARACTERS ? `${text.slice(0, MESSAGE_CHARACTERS)}… (cut)` : text;

/** The inputs and definitions that an agent's turns or a session's programs share, and the turn now running. */
export class Scope implements Running, Surroundings {
  losesGate: boolean;
  private reachesGate: boolean;
  private readonly setting: Setting<Library>;
  /** The arguments, among those of the requests not yet reported, that hold a function. */
  private withFunctions: Set<Data> | undefined;
  private withReferences: Map<Data, Path[]> | undefined;
  /** The footprint of their arguments. */
  private requestBytes = 0;
  private readonly namespace: Namespace;
  private readonly gauge: Gauge;
  private readonly checks: ScopeChecks;
  private turn!: Turn;
  private scheduler!: Scheduler;
  /** Offsets below this belong to earlier turns. */
  private base = 0;
  private rollbacks: Map<object, () => void> | undefined;
  private output = "";
  private outputCut = 0;
  private holding = false;
  /** Null once the turn has departed from what its real writes would have led to. */
  private assumed: Field[] | null | undefined;
  private suspects: Suspects | undefined;
  /** How often its programs have printed or mutated. */
  private changes = 0;
  /** The latest offset that was located, and where it is. */
  private locatedAt = -1;
  private located: Position | undefined;

  constructor(inputs: DataMap, gauge: Gauge, setting: Setting<Library> = NO_SETTING) {
    this.namespace = new Namespace(inputs, setting);
    this.setting = setting;
    // A function that was passed in may call any tool.
    this.reachesGate = this.losesGate = setting.functions !== undefined;
    this.gauge = gauge;
    this.checks = new ScopeChecks(inputs, setting.declared, (at) => this.locate(at));
  }

  get memoryBytes(): number {
    return this.turn.limits.memoryMb * 2 ** 20;
  }

  get edition(): number {
    return this.turn.edition ?? 1;
  }

  checkLimits(): void {
    this.gauge.check(this.turn.limits);
  }

  suspect(sequence: Lazy): void {
    this.suspects ??= new Suspects();
    this.suspects.add(sequence);
  }

  assume(field: Field): void {
    if (this.assumed === undefined) this.assumed = [];
    if ((this.assumed?.push(field) ?? 0) > MOST_ASSUMED) this.departs();
  }

  departs(): void {
    this.assumed = null;
  }

  print(text: string): void {
    this.changes++;
    const kept = text.slice(0, OUTPUT_CHARACTERS - this.output.length);
    this.output += kept;
    this.outputCut += text.length - kept.length;
  }

  onRollback(target: object, undo: () => void): boolean {
    this.changes++;
    this.rollbacks ??= new Map();
    if (this.rollbacks.has(target)) return false;
    this.rollbacks.set(target, undo);
    return true;
  }

  toData(value: Value): Data {
    const exporter = new RequestExporter(this.turn.limits.valueBytes);
    const data = exporter.export(value);
    // The host is sent a step's requests all at once, before it can refuse any.
    this.requestBytes += exporter.footprint;
    if (this.requestBytes > this.memoryBytes) exceedMemory();
    // So it travels as bytes of its own, which the host stores as they are.
    settle(data, exporter.footprint);
    if (exporter.sawFunction) this.withFunctions = (this.withFunctions ?? new Set<Data>()).add(data);
    if (exporter.references)
      this.withReferences = (this.withReferences ?? new Map()).set(data, pathsTo(exporter.references, data));
    return data;
  }

  definitions(only?: string): DataMap[] {
    return this.namespace.definitions(only);
  }

  /** A place in an earlier turn's source has no line in this one, and is given as line 0. */
  locate(at: number): Position {
    if (at < this.base) return { line: 0, column: 0 };
    if (this.locatedAt !== at) [this.locatedAt, this.located] = [at, positionOf(this.turn.source, at - this.base)];
    return this.located as Position;
  }

  start(turn: Turn): Step {
    this.base += this.turn ? this.turn.source.length + 1 : 0;
    this.turn = turn;
    this.suspects = undefined;
    this.assumed = undefined;
    this.rollbacks = undefined;
    this.namespace.touched = undefined;
    [this.output, this.outputCut, this.holding] = ["", 0, false];
    this.scheduler = new Scheduler(this);
    this.checks.start(turn);
    let tools: Unit["tools"] = [];
    const step = this.step(() => {
      machine.at = this.base;
      this.scheduler.start(new Branch("", { now: turn.at, seed: turn.seed }), () => {
        const unit = this.compile(turn);
        tools = unit.tools;
        this.checks.compiled(unit, this.base);
        return unit.run(this.namespace, this.base);
      });
    });
    if (tools.length > 0) step.tools = tools;
    return step;
  }

  resume(answers: readonly Answer[]): Step {
    return this.step(() => {
      for (const answer of answers) {
        if (this.scheduler.completion) return;
        this.checks.answered(answer);
        this.scheduler.answer(answer);
      }
    });
  }

  private compile({ source, limits, last }: Turn): Unit {
    if (Buffer.byteLength(source) > limits.sourceBytes) {
      exceed("source-limit", `The program is larger than the sourceBytes limit of ${limits.sourceBytes} bytes.`);
    }
    const { namespace } = this;
    const isFirst = namespace.isBlank;
    const closed = last === true && !this.reachesGate;
    const unit = isFirst ? compileFirst(source, namespace, closed, this.setting) : compile(source, namespace, false);
    this.reachesGate ||= unit.mentionsGate;
    this.losesGate ||= unit.losesGate;
    namespace.aliases = unit.aliases;
    return unit;
  }

  /** Undoes the latest turn's definitions and mutations. */
  rollBack(): void {
    this.checks.rollBack();
    for (const undo of this.rollbacks?.values() ?? []) undo();
    this.rollbacks = undefined;
  }

  /** Lets go of what it defined. It cannot be used again. */
  close(): void {
    this.namespace.release();
  }

  private step(run: () => void): Step {
    enter(this);
    watch.by = this.checks.slips;
    this.requestBytes = 0;
    machine.holding = this.holding;
    try {
      run();
      this.holding = machine.holding;
      const { completion, requests } = this.scheduler;
      if (completion) return { verdict: this.verdict(completion) };
      this.scheduler.requests = [];
      for (const request of requests) {
        if (this.withFunctions?.delete(request.args)) request.functions = true;
        const references = this.withReferences?.get(request.args);
        if (references) request.references = references;
      }
      this.withReferences = undefined;
      this.checks.asked(requests);
      return { requests };
    } finally {
      enter();
      watch.by = undefined;
    }
  }

  private verdict(completion: Completion): Verdict {
    let verdict: Verdict;
    try {
      verdict = "value" in completion ? this.produced("value", completion.value) : this.ended(completion.error);
    } catch (error) {
      // A lazy value runs only now, so it can still throw, return or fail.
      return this.verdict({ error });
    }
    verdict = this.checks.ended(verdict);
    if (verdict.kind === "error") this.rollBack();
    if (this.output) verdict.output = this.output + (this.outputCut ? `… (${this.outputCut} more characters cut)` : "");
    return verdict;
  }

  private produced(kind: "value" | "return", value: Value): Verdict {
    const { wants, last, limits } = this.turn;
    const exporter = new Exporter(limits.valueBytes, true);
    const verdict: Verdict = { kind, value: kind === "return" || wants !== "preview" ? exporter.export(value) : null };
    if (exporter.references)
      [verdict.pending, verdict.references] = [true, pathsTo(exporter.references, verdict.value)];
    if (wants !== "data" && (kind === "value" || wants === "both")) {
      verdict.preview = preview(value, VALUE_CHARACTERS);
      verdict.defined = [...(this.namespace.touched ?? [])]
        .slice(0, 20)
        .map((cell) => [cell.name, preview(cell.value ?? null, DEFINITION_CHARACTERS, 3)]);
    }
    this.suspects?.refuseUnread(() => this.changes);
    if (!last) this.namespace.remember(value);
    if (machine.holding && this.assumed !== null) verdict.assumes = this.assumed ?? [];
    return verdict;
  }

  private ended(error: unknown): Ending {
    const failure = (reason: string, message: string, at: number): ProgramError => {
      if (at >= this.base) return { reason, message: shorten(message), ...this.locate(at) };
      return { reason, message: `${shorten(message)} (In a function defined in an earlier turn.)` };
    };
    const fault = (reason: string, message: string, at = machine.at): Ending => ({
      kind: "error",
      error: failure(reason, message, at),
    });
    if (error instanceof SourceError) return fault(error.reason, error.message, this.base + error.offset);
    if (error instanceof Thrown) {
      const data = error.reason === "thrown" && error.data !== null ? preview(error.data, DEFINITION_CHARACTERS) : "";
      return fault(
        error.reason,
        [error.message ?? error.typeName, data, error.hint].filter(Boolean).join(" "),
        error.at,
      );
    }
    if (error instanceof RangeError && /call stack|too many arguments/i.test(error.message)) {
      return fault("stack-limit", "The recursion or nesting is too deep. Use loop/recur or reduce.");
    }
    if (error instanceof RangeError) return fault("memory-limit", "A value is too large for the memoryMb limit.");
    if (!(error instanceof Halt)) return fault("internal-error", `The runtime could not run this: ${error}`);
    const detail = error.detail as Value;
    if (error.kind === "pending") return { kind: "halted" };
    if (error.kind === "return") return this.produced("return", detail);
    if (error.kind === "fail") {
      const message = typeof detail === "string" ? detail : preview(detail, MESSAGE_CHARACTERS);
      return {
        kind: "fail",
        value: new Exporter(this.turn.limits.valueBytes).export(detail),
        error: failure("failed", message, error.at),
      };
    }
    const { reason, message, line, column } = error.detail as ProgramError;
    if (error.kind === "refused")
      return { kind: "error", error: { reason, message, ...(line ? { line, column } : {}) } };
    return fault(reason, message, error.at);
  }
}
