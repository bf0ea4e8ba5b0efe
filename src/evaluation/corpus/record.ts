import { join } from "node:path";
import { toData } from "../../data/convert.ts";
import type { Data, DataMap } from "../../data/data.ts";
import type { Host } from "../../engine/host.ts";
import { Journal } from "../../ledger/journal.ts";
import type { MissionDetail } from "../../ledger/missions.ts";
import { rowsOf } from "../../ledger/writes/rows.ts";
import type { Reply } from "../../lisp/protocol.ts";
import { CorpusError } from "./corpus-error.ts";
import { type Divergence, divergenceText } from "./divergence.ts";
import { fileNameOf, parseRecording, recordingText, replaceFile } from "./files.ts";
import type { Redact } from "./options.ts";
import { recordingOf } from "./project.ts";
import { checkRecording, type RecordedTurn, type Recording } from "./recording.ts";
import { replay, replayHost } from "./replay.ts";
import { hideContext, type SecretValues, secretsOf } from "./secrets.ts";

/** Only what came from the mission is touched, and never the recording's own structure. */
function redacted(recording: Recording, secrets: SecretValues): Recording {
  const { mission, tenant, job, input, earlier, turns, writes, ending } = recording;
  const text = <T extends string | undefined>(value: T): T => (value && secrets.inText(value)) as T;
  const data = <T>(value: T): T => (value === undefined ? value : (secrets.inData(toData(value)) as T));
  const replyOf = (reply: Reply): Reply =>
    "error" in reply
      ? { error: { ...reply.error, message: secrets.inMessage(reply.error.message), data: data(reply.error.data) } }
      : { value: data((reply as { value: Data }).value) };
  const turnOf = (turn: RecordedTurn): RecordedTurn => ({
    ...turn,
    program: text(turn.program?.join("\n"))?.split("\n"),
    text: text(turn.text),
    // A preview may have cut a secret short, so it is made again from the stand-ins.
    shown: undefined,
    calls: turn.calls.map((call) => ({ ...call, args: data(call.args), reply: replyOf(call.reply) })),
  });
  return {
    ...recording,
    mission: text(mission),
    tenant: text(tenant),
    job: data(job),
    input: data<DataMap>(input),
    earlier: earlier?.map((attempt) => attempt.map(turnOf)),
    turns: turns.map(turnOf),
    writes: writes.map(({ tool, args }) => ({ tool, args: data(args) })),
    ending:
      ending.status === "returned"
        ? { ...ending, value: data(ending.value) }
        : { ...ending, error: { ...ending.error, message: secrets.inMessage(ending.error.message) } },
  };
}

/** Replays a recording before and after its redaction, and gives the redacted one with what its turns show. */
async function verified(host: Host, original: Recording, exported: Recording, hasSecrets: boolean): Promise<Recording> {
  const offline = replayHost(host, [original]);
  // What differs may be a secret in another form, such as its last four digits.
  const refuse = (cause: string, divergence: Divergence): CorpusError =>
    new CorpusError(`${cause} ${divergenceText({ ...divergence, recorded: undefined, now: undefined })}`);
  const { divergence, unconfirmed, shown } = await replay(offline, exported);
  const before = divergence || original.turns.some((turn) => turn.shown) ? await replay(offline, original) : undefined;
  if (before?.divergence) throw refuse("It does not replay with today's agents and preludes.", before.divergence);
  if (divergence)
    throw refuse(
      "It no longer replays once it is redacted: its programs depend on what a hidden value is.",
      divergence,
    );
  // Replay is what finds a secret that a program has disguised, and the attempts before the last are not replayed.
  if (hasSecrets && unconfirmed !== undefined)
    throw new CorpusError(
      `Turn ${unconfirmed} has calls that a replay does not come to, so they cannot be checked for secrets.`,
    );
  const earlier = exported.earlier ?? [];
  for (const [index, turns] of hasSecrets ? earlier.entries() : []) {
    const attempt = await replay(offline, { ...exported, turns });
    if (attempt.unconfirmed !== undefined)
      throw new CorpusError(
        `Attempt ${index + 1} has calls that do not replay once it is redacted, so they may hold a secret.`,
      );
  }
  return { ...exported, turns: exported.turns.map((turn) => ({ ...turn, shown: shown.get(turn.address) })) };
}

/** Writes a mission to a folder, redacted and checked to replay, and gives the file. Else it throws a `CorpusError`. */
export async function record(host: Host, mission: MissionDetail, folder: string, hook?: Redact): Promise<string> {
  const journal = new Journal(mission.journal);
  const undone = (await rowsOf(host.database, mission)).filter(({ value }) => value.state === "undone");
  const original = recordingOf(mission, journal, host.grants, new Set(undone.map(({ value }) => value.id)));
  const secrets = secretsOf(mission, journal, host.secrets);
  if (original.ending.status === "returned") secrets.learn(original.ending.value, true);
  hideContext(secrets, mission.context, journal);
  const draft = toData(original) as unknown as Recording;
  const edited = (await hook?.(draft, (value) => secrets.add(toData(value)))) ?? draft;
  if (secrets.any) {
    // A tool may echo its idempotency key, which is a digest of its arguments.
    for (const entry of journal.entries) if (entry.type === "call") secrets.add(entry.write?.row);
  }
  const text = recordingText(redacted(checkRecording(edited, "What the redact hook gave"), secrets));
  const exported = await verified(host, original, parseRecording(text, "The redacted mission"), secrets.any);
  const file = join(folder, fileNameOf(exported));
  await replaceFile(file, recordingText(exported));
  return file;
}
