import { fileURLToPath } from "node:url";
import type { ReplayReport } from "../evaluation/corpus/replay.ts";
import { refuseUnknownOptions } from "../tools/descriptor.ts";
import { loadPreludes } from "../tools/preludes/index.ts";
import { CorpusApi } from "./corpus.ts";
import { grantsFor, ownTools, startHost } from "./host.ts";
import { RUNTIME_OPTIONS, type RuntimeOptions } from "./options.ts";
import { preludesOf } from "./preludes.ts";

/**
 * Replays a folder of recordings with the agents, preludes and limits of these options. It opens none of their models,
 * upstreams or store, so it needs no key and no network.
 */
export async function replayCorpus(folder: string | URL, options: RuntimeOptions = {}): Promise<ReplayReport> {
  refuseUnknownOptions("replayCorpus", options, RUNTIME_OPTIONS);
  const { host, root } = await startHost({ limits: options.limits, sandboxes: options.sandboxes });
  try {
    host.sandboxes.warm();
    const library = await loadPreludes(await preludesOf(options));
    host.grants = grantsFor(await ownTools(options), options.agents).withLibrary(library);
    host.secrets = [...host.grants.callables.values()].flatMap(({ secrets }) => secrets);
    return await new CorpusApi(host).replay(folder instanceof URL ? fileURLToPath(folder) : folder);
  } finally {
    await root.stop();
  }
}

/** For a test: throws unless every recording replays, and shows where each first diverged. */
export async function assertCorpusReplays(folder: string | URL, options: RuntimeOptions = {}): Promise<ReplayReport> {
  const report = await replayCorpus(folder, options);
  if (report.ok) return report;
  throw new Error((await import("../evaluation/corpus/replay.ts")).replayText(report));
}
