import { z } from "zod";
import type { Data, DataMap } from "../../data/data.ts";
import type { Limits } from "../../engine/limits.ts";
import type { RequestBody } from "../../ledger/entries.ts";
import type { Usage } from "../../ledger/outcome.ts";
import type { Question, Reply } from "../../lisp/protocol.ts";
import { CorpusError } from "./corpus-error.ts";

export const FORMAT = "onceover-recording";
/** Version 1 has no `shown`, `earlier`, `seed` of a turn or `repeats`. */
export const VERSION = 2;

const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

const data = z.custom<Data>((value) => value !== undefined, "expected a value");
const map = <T>() => z.custom<T>(isObject, "expected an object");

const call = z.object({
  id: z.string(),
  line: z.number(),
  at: z.number(),
  kind: z.string() as z.ZodType<Question["kind"]>,
  name: z.string(),
  args: data,
  reply: z.custom<Reply>((reply) => isObject(reply) && ("value" in reply || isObject(reply.error)), "expected a reply"),
  /** Its answer was not asked of the tool, but taken from an earlier call. */
  repeats: z.literal(true).optional(),
  /** Of a write that a saga undid: the address at which it did. */
  undone: z.string().optional(),
});

const turn = z.object({
  /** Turn 2 is "2". The first turn of the agent that its request 0 called is "2/0/1". */
  address: z.string().regex(/^([^/]+\/[^/]+\/)*[1-9]\d*$/),
  at: z.number(),
  /** Of a turn that resumed an earlier run of its program. Since version 2. */
  seed: z.string().optional(),
  model: z.string().optional(),
  /** Of the language. A turn with none replays in the first. */
  edition: z.number().optional(),
  /** A line an item. */
  program: z.array(z.string()).optional(),
  /** The model's reply, where that held no program. */
  text: z.string().optional(),
  cutOff: z.boolean().optional(),
  /** In the order that they were answered. */
  calls: z.array(call),
  /** The reason that it failed. Its message is left out, since that may hold a piece of a secret. */
  failed: z.string().optional(),
  /** What it printed, gave and defined, as its model was shown that before it wrote the next. A line an item. */
  shown: z.array(z.string()).optional(),
});

/** A job less its input. */
type Task = RequestBody extends infer Each ? (Each extends RequestBody ? Omit<Each, "args"> : never) : never;

const recordingSchema = z.object({
  format: z.literal(FORMAT),
  version: z.literal([1, VERSION]),
  mission: z.string(),
  tenant: z.string().optional(),
  job: z.custom<Task>(
    (job) => isObject(job) && typeof (job.agent ?? job.program) === "string",
    "expected an agent or a program",
  ),
  input: map<DataMap>(),
  limits: map<Partial<Limits>>().optional(),
  seed: z.string(),
  /** The hash of each prelude that it ran with. A replay uses today's, and names those that have changed. */
  preludes: z.record(z.string(), z.string()),
  /** The tools that its programs name, so that it replays without the servers that offer them. */
  tools: z.array(z.string()),
  /** The attempts that failed before the last one, oldest first, if any made a write. They are not replayed. */
  earlier: z.array(z.array(turn)).optional(),
  turns: z.array(turn),
  /** Those that were made and stand, each once, in the order of the program. */
  writes: z.array(z.object({ tool: z.string(), args: data })),
  ending: z.discriminatedUnion("status", [
    z.object({ status: z.literal("returned"), value: data }),
    z.object({ status: z.literal("subject-failure"), error: z.object({ reason: z.string(), message: z.string() }) }),
  ]),
  usage: map<Usage>(),
});

/** What is in force of a mission's journal, in a form fit to be read and kept in a repository. */
export type Recording = z.infer<typeof recordingSchema>;
export type RecordedTurn = z.infer<typeof turn>;
export type RecordedCall = z.infer<typeof call>;

/** `source` names where the value came from. */
export function checkRecording(value: unknown, source: string): Recording {
  if (!isObject(value) || value.format !== FORMAT) throw new CorpusError(`${source} is not a recording of a mission.`);
  if (value.version !== 1 && value.version !== VERSION)
    throw new CorpusError(
      `${source} is in format ${value.version}, and this version reads up to ${VERSION}. Upgrade onceover.`,
    );
  const parsed = recordingSchema.safeParse(value);
  if (parsed.success) return parsed.data;
  const [{ path, message }] = parsed.error.issues;
  throw new CorpusError(`${source} is not a valid recording: at ${path.join(".")}: ${message}.`);
}

/** Whether a program meets one of these depends on the machine, so no replay can promise to. */
export const isResourceLimit = (reason: string | undefined): boolean =>
  /^(cpu|memory|stack|wall)-limit$/.test(reason ?? "");

/** The turns of each attempt, the last one included. */
export const attemptsOf = ({ earlier = [], turns }: Recording): RecordedTurn[][] => [...earlier, turns];
