import type { Host } from "../../engine/host.ts";
import type { Agent } from "../../tools/agent.ts";
import { LLM_QUERY, WAIT } from "../../tools/grants.ts";
import { type Tool, tool } from "../../tools/tool.ts";
import { Auditor } from "./audit.ts";
import { type Divergence, divergenceText } from "./divergence.ts";
import type { CorpusFile } from "./files.ts";
import { callerOf, inLanes, OfflineRun, offlineHost, unreachable } from "./offline.ts";
import { journalOf } from "./project.ts";
import type { Recording } from "./recording.ts";

const LANES = 64;

export interface ReplayReport {
  ok: boolean;
  missions: { mission: string; file: string; ms: number; divergence?: Divergence | undefined }[];
}

/** A replay needs only a tool's name, so one that this host lacks, an upstream's say, is stood in for. */
export function replayHost(host: Host, recordings: readonly Recording[]): Host {
  const standIn = tool({ run: unreachable });
  const passed = recordings.flatMap(({ job }) => ("definition" in job && (job.definition as unknown as Agent)) || []);
  const wanted = [...host.grants.callables.values(), ...passed].flatMap((one) =>
    one.kind === "agent" ? one.tools : [],
  );
  const called = new Set(recordings.flatMap(({ tools }) => tools));
  const names = new Set([...called, ...wanted]);
  const missing = [...names].filter(
    (name) => !name.endsWith("*") && name !== LLM_QUERY && (name !== WAIT || called.has(name)),
  );
  return offlineHost(
    host,
    missing.map((name): [string, Tool] => [name, standIn]),
  );
}

/** Runs a recording's programs against its results on a `replayHost`, and gives where they first part, if they do. */
export async function replay(
  host: Host,
  recording: Recording,
): Promise<{ divergence: Divergence | undefined; unconfirmed: string | undefined; shown: Auditor["shown"] }> {
  const { limits, preludes } = recording;
  const journal = journalOf(recording);
  const audit = new Auditor(recording, journal);
  const run = new OfflineRun(host, { caller: callerOf(recording, host), limits });
  audit.finish((await run.pass(journal, { audit })).ending);
  host.cancellation.throwIfCancelled();
  const today = host.grants.forTenant(run.caller.tenant).library?.versions ?? {};
  const changedPreludes = Object.keys(preludes).filter((name) => today[name] !== preludes[name]);
  return {
    divergence: audit.divergence && { ...audit.divergence, changedPreludes },
    unconfirmed: audit.unconfirmed,
    shown: audit.shown,
  };
}

export async function replayAll(host: Host, corpus: readonly CorpusFile[]): Promise<ReplayReport> {
  const offline = replayHost(
    host,
    corpus.map(({ recording }) => recording),
  );
  const missions = await inLanes(corpus, LANES, async ({ file, recording }) => {
    const began = performance.now();
    const { divergence } = await replay(offline, recording);
    return { mission: recording.mission, file, ms: Math.round(performance.now() - began), divergence };
  });
  return { ok: missions.every(({ divergence }) => !divergence), missions };
}

export function replayText({ missions }: ReplayReport): string {
  const diverged = missions.flatMap(({ file, divergence }) =>
    divergence ? `${divergenceText(divergence)}\n  in ${file}` : [],
  );
  return [...diverged, `replayed: ${missions.length}, diverged: ${diverged.length}`].join("\n\n");
}
