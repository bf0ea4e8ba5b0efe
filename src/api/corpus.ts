import type { Host } from "../engine/host.ts";
import type { CompareOptions, CompareReport } from "../evaluation/corpus/compare.ts";
import { CorpusError } from "../evaluation/corpus/corpus-error.ts";
import type { Fork, ForkOptions } from "../evaluation/corpus/fork.ts";
import type { CorpusOptions } from "../evaluation/corpus/options.ts";
import { checkLeeway } from "../evaluation/corpus/options.ts";
import type { ReplayReport } from "../evaluation/corpus/replay.ts";
import type { MissionDetail, MissionState } from "../ledger/missions.ts";
import { refuseUnknownOptions } from "../tools/descriptor.ts";
import { type Filter, LedgerError } from "./ledger.ts";
import { MissionApi } from "./missions.ts";
import { stated } from "./options.ts";

export interface CorpusFilter extends Filter<MissionState> {
  /** An agent's name, or `eval`. */
  agent?: string | undefined;
}

export interface Added {
  added: { mission: string; file: string }[];
  refused: { mission: string; reason: string }[];
}

const ADDING_LANES = 16;

const read = async (folder: string) => (await import("../evaluation/corpus/files.ts")).readCorpus(folder);

/** Recording missions, and running them again. What does the work is loaded when it is first used. */
export class CorpusApi {
  private readonly host: Host;
  private readonly hooks: CorpusOptions;
  private readonly missions: MissionApi;

  constructor(host: Host, hooks: CorpusOptions = {}) {
    this.host = host;
    this.hooks = hooks;
    this.missions = new MissionApi(host.database);
  }

  /** Writes a file for one `mission`, or for each that the filter finds: those that returned, unless it names a state. */
  async add(folder: string, { agent, limit, ...filter }: CorpusFilter = {}): Promise<Added> {
    const [{ record }, { inLanes }] = await Promise.all([
      import("../evaluation/corpus/record.ts"),
      import("../evaluation/corpus/offline.ts"),
    ]);
    const found =
      filter.mission === undefined
        ? await this.missions.list({ ...filter, state: filter.state ?? "returned", limit: agent ? undefined : limit })
        : [await this.detail(filter.mission, filter.tenant)];
    const wanted = found.filter(({ subject }) => (agent ?? subject) === subject).slice(0, limit);
    const results = await inLanes(wanted, ADDING_LANES, async ({ mission, tenant }) => {
      try {
        return {
          mission,
          file: await record(this.host, await this.detail(mission, tenant), folder, this.hooks.redact),
        };
      } catch (error) {
        if (error instanceof CorpusError) return { mission, reason: error.message };
        throw error;
      }
    });
    return {
      added: results.flatMap(({ mission, file }) => (file ? { mission, file } : [])),
      refused: results.flatMap(({ mission, reason }) => (reason ? { mission, reason } : [])),
    };
  }

  /** Runs the recorded programs against the recorded results, with this runtime's agents and preludes. */
  async replay(folder: string): Promise<ReplayReport> {
    return (await import("../evaluation/corpus/replay.ts")).replayAll(this.host, await read(folder));
  }

  /** Has a model write new programs for the recorded missions, and grades them. No tool is called. */
  async compare(folder: string, options: CompareOptions): Promise<CompareReport> {
    const { compare } = await import("../evaluation/corpus/compare.ts");
    const { redact: _redact, ...judging } = this.hooks;
    return compare(this.host, await read(folder), { ...judging, ...stated(options), model: options?.model });
  }

  /** Runs a stored mission on from before a turn. Its reads are real, its writes are held, and nothing is stored. */
  async fork(mission: string, options: ForkOptions): Promise<Fork> {
    return (await import("../evaluation/corpus/fork.ts")).fork(
      this.host,
      await this.detail(mission, options?.tenant),
      options,
    );
  }

  private async detail(mission: string, tenant: string | undefined): Promise<MissionDetail> {
    const found = await this.missions.get(mission, { tenant });
    if (found) return found;
    throw new LedgerError(
      `There is no mission ${mission}${tenant ? ` of the tenant ${tenant}` : " without a tenant"}.`,
    );
  }
}

/** A misspelt `redact` would hide nothing. */
export function checkCorpusOptions(hooks: CorpusOptions = {}): void {
  refuseUnknownOptions("corpus", hooks, ["redact", "grade", "unordered", "generated"]);
  checkLeeway(hooks);
  for (const [name, hook] of Object.entries({ redact: hooks.redact, grade: hooks.grade }))
    if (hook !== undefined && typeof hook !== "function") throw new TypeError(`corpus.${name} must be a function.`);
}
