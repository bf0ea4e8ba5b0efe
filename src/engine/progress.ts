import type { Data } from "../data/data.ts";
import type { Redactor } from "../data/redactor.ts";
import { addressOf, type CallEntry, type Entry } from "../ledger/entries.ts";
import type { Usage } from "../ledger/outcome.ts";
import type { ProgramError } from "../lisp/protocol.ts";
import type { ProviderError } from "../models/failure.ts";

type Step =
  | { type: "agent"; agent: string }
  /** A piece of a reply that is still being written. */
  | { type: "text"; text: string }
  | { type: "turn"; program: string | undefined; model: string | undefined; usage: Partial<Usage> | undefined }
  | { type: "call"; name: string; args: Data; how: CallEntry["how"]; ms: number; error: string | undefined }
  | { type: "turn-ended"; failed: boolean; error: ProgramError | undefined }
  | { type: "provider-failure"; model: string; error: ProviderError };

/** `address` places it in the tree of agents: a child's addresses begin with that of the call that started it. */
export type ProgressEvent = Step & { mission: string; address: string };
export type ProgressListener = (event: ProgressEvent) => unknown;

/** Tells a caller what a mission is doing. The listener gets copies, and whatever it throws is dropped. */
export class Progress {
  private readonly listener: ProgressListener;
  private readonly mission: string;
  private readonly secrets: () => Redactor;

  constructor(listener: ProgressListener, mission: string, secrets: () => Redactor) {
    this.listener = listener;
    this.mission = mission;
    this.secrets = secrets;
  }

  text(address: string, text: string): void {
    void this.tell(address, { type: "text", text });
  }

  recorded(entry: Entry): void {
    const step = this.stepOf(entry);
    if (step) void this.tell("address" in entry ? entry.address : addressOf(entry as CallEntry), step);
  }

  private stepOf(entry: Entry): Step | undefined {
    switch (entry.type) {
      case "loop":
        return { type: "agent", agent: entry.agent };
      case "turn":
        return {
          type: "turn",
          program: entry.program && this.secrets().program(entry.program),
          model: entry.reply?.model,
          usage: entry.usage,
        };
      case "call": {
        const { name, args, how, ms, reply } = entry;
        const error = "error" in reply ? reply.error.reason : undefined;
        return { type: "call", name, args: this.secrets().data(args), how, ms, error };
      }
      case "verdict": {
        const { failed, error } = entry;
        return {
          type: "turn-ended",
          failed,
          error: error && { ...error, message: this.secrets().text(error.message) },
        };
      }
      case "failure":
        return { type: "provider-failure", model: entry.model, error: entry.error };
      default:
        return undefined;
    }
  }

  private async tell(address: string, step: Step): Promise<void> {
    try {
      await this.listener({ ...structuredClone(step), mission: this.mission, address });
    } catch {
      // Watching a mission must not change it.
    }
  }
}
