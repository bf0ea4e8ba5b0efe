import type { Host } from "../../engine/host.ts";
import { refuseUnknownOptions } from "../../tools/descriptor.ts";
import { type Callable, Grants } from "../../tools/grants.ts";
import { loadPreludes } from "../../tools/preludes/index.ts";
import type { PreludeSet } from "../../tools/preludes/prelude.ts";
import { compare, type Score } from "../corpus/compare.ts";
import { divergenceText } from "../corpus/divergence.ts";
import { type CorpusFile, readCorpus } from "../corpus/files.ts";
import { callerOf } from "../corpus/offline.ts";
import type { CorpusOptions } from "../corpus/options.ts";
import type { Recording } from "../corpus/recording.ts";
import { replayAll } from "../corpus/replay.ts";
import { helpersIn } from "./helpers.ts";
import { candidateText } from "./prelude-text.ts";
import { type Evidence, namespaceOf, type Showing, type Skill } from "./skill.ts";

export interface BenchOptions {
  /** A folder of recordings. */
  corpus: string;
  /** An alias, to run the corpus with the skill on offer and without. */
  model?: string | undefined;
  runs?: number | undefined;
}

const KEPT_DIVERGENCES = 20;

/** The incumbent preludes, with this one added or in place of its earlier version. Other tenants keep theirs. */
export function libraryWith(
  { grants }: Host,
  name: string,
  source: string | undefined,
  tenant?: string,
): Promise<PreludeSet | undefined> {
  const others = (grants.library?.preludes ?? []).filter(
    (prelude) => prelude.name !== name || (tenant !== undefined && (prelude.tenant ?? tenant) !== tenant),
  );
  const own = source === undefined ? [] : [{ source, file: name }];
  return loadPreludes([...others.map((prelude) => ({ source: prelude.source, file: prelude.name })), ...own], grants);
}

/** A host in which even an agent that lists its preludes can call the skill, since a swapped program does. */
function seeing(host: Host, namespace: string, library: PreludeSet | undefined): Host {
  const widened = ([name, callable]: [string, Callable]): [string, Callable] =>
    callable.kind === "agent" && callable.preludes
      ? [name, { ...callable, preludes: [...callable.preludes, namespace] }]
      : [name, callable];
  return { ...host, grants: new Grants(new Map([...host.grants.callables].map(widened)), { library }) };
}

/** The recording with each definition of the helper made a name for the skill. Its lines keep their numbers. */
function swapped(recording: Recording, skill: Skill, library: PreludeSet | undefined): Recording {
  const sources = new Map(
    recording.turns.flatMap(({ address, program, failed }) =>
      program && !failed ? [[address, program.join("\n")]] : [],
    ),
  );
  const helpers = helpersIn(
    [...sources].map(([address, source]) => ({ address, source })),
    library,
  );
  for (const { name, address, span } of helpers
    .filter(({ shape }) => shape === skill.shape)
    .sort((a, b) => b.span[0] - a.span[0])) {
    const source = sources.get(address) as string;
    const breaks = source.slice(...span).replace(/[^\n]/g, "");
    sources.set(
      address,
      `${source.slice(0, span[0])}(def ${name} ${namespaceOf(skill)}/${skill.name})${breaks}${source.slice(span[1])}`,
    );
  }
  const turns = recording.turns.map((turn) => ({
    ...turn,
    program: sources.get(turn.address)?.split("\n") ?? turn.program,
  }));
  const { job } = recording;
  return { ...recording, turns, job: "program" in job ? { ...job, program: sources.get("1") ?? job.program } : job };
}

/** Without that, a skill could give a model another figure to act on, and the recording would not notice. */
const hasWhatItShowed = ({ version, turns }: Recording): boolean =>
  version > 1 || turns.every(({ address }) => /(^|\/)1$/.test(address));

const showingOf = ({ passRate, interval, tokens, cost }: Score): Showing => ({ passRate, interval, tokens, cost });

function objectionsTo({ exercised, model }: Omit<Evidence, "objections">, diverged: number): string[] {
  return [
    diverged > 0 && `With it, recordings give other results: ${diverged}.`,
    diverged === 0 && exercised === 0 && "No recording runs it. Add the missions that it came from to the corpus.",
    model && model.with.passRate < model.without.passRate && `The model ${model.alias} passes less often with it.`,
    model?.with.passRate === 0 && `The model ${model.alias} never passed, which shows nothing of the skill.`,
  ].filter((objection) => typeof objection === "string");
}

/** Tries a skill against the incumbent preludes on a corpus. No tool is called. */
export async function bench(
  host: Host,
  skill: Skill,
  options: BenchOptions,
  { grade, unordered, generated }: CorpusOptions = {},
): Promise<Evidence> {
  refuseUnknownOptions("A benchmark", options, ["corpus", "model", "runs"]);
  if (typeof options?.corpus !== "string") throw new TypeError("A benchmark needs a corpus: a folder of recordings.");
  const incumbent = { ...host };
  const namespace = namespaceOf(skill);
  // Another tenant's recordings may call a skill of their own by this name.
  const rivals = (host.grants.library?.preludes ?? []).filter(
    ({ name, tenant }) => name === namespace && tenant !== undefined && tenant !== skill.tenant,
  );
  const corpus = (await readCorpus(options.corpus)).filter(
    ({ recording }) => !rivals.some(({ tenant }) => tenant === callerOf(recording, host).tenant),
  );
  // Any tenant's recording can show that the skill computes what its helper did. A model is offered it only in its own.
  const library = await libraryWith(incumbent, namespace, candidateText(skill));
  const trial = corpus.map(
    ({ file, recording }): CorpusFile => ({ file, recording: swapped(recording, skill, library) }),
  );
  const { missions } = await replayAll(seeing(incumbent, namespace, library), trial);
  const diverged = missions.flatMap(({ mission, divergence }) =>
    divergence ? { mission, message: divergenceText(divergence) } : [],
  );

  // A recording is evidence only if it would have noticed a broken skill, so those that passed are run with one.
  const broken = candidateText({ name: skill.name, source: `(defn ${skill.name} [& _] (fail "The skill ran."))` });
  const passed = trial.filter(({ recording }, index) => !missions[index].divergence && hasWhatItShowed(recording));
  const control = await replayAll(
    seeing(incumbent, namespace, await libraryWith(incumbent, namespace, broken)),
    passed,
  );

  const { model: alias, runs = 1 } = options;
  const offered = await libraryWith(incumbent, namespace, candidateText(skill, skill.tenant), skill.tenant);
  const offering = { ...incumbent, grants: incumbent.grants.withLibrary(offered) };
  const report =
    alias === undefined
      ? undefined
      : await compare(
          offering,
          corpus,
          { model: alias, baseline: alias, runs, grade, unordered, generated },
          incumbent,
        );
  const evidence = {
    at: Date.now(),
    sourceHash: skill.sourceHash,
    preludes: incumbent.grants.library?.versions ?? {},
    recordings: corpus.length,
    exercised: control.missions.filter(({ divergence }) => divergence).length,
    diverged: diverged.slice(0, KEPT_DIVERGENCES),
    model: report && {
      alias: alias as string,
      runs,
      with: showingOf(report.score),
      without: showingOf(report.baseline),
    },
  };
  return { ...evidence, objections: objectionsTo(evidence, diverged.length) };
}
