import type { Collection } from "../../ledger/database.ts";
import type { ConversationBudget } from "./budget.ts";

/**
 * A mission that a calling model started. It is stored together with that mission, so that no crash loses one without
 * the other. It holds only keys, digests and counts, and so nothing that pruning would have to erase.
 */
export interface CallRecord {
  /** The key of its mission. */
  id: string;
  order: string;
  conversation: string;
  /** Of the conversation and of what was asked, by which a resent call finds it. */
  digest: string;
  /** Of the scope of its writes: see `WriteScope`. */
  generation: number;
  /** The key of a program's session, and how many programs that had kept. */
  session?: { key: string; programs: number } | undefined;
  /** Where its session lives, if that is one connection's. */
  host?: { machine: string; pid: number } | undefined;
  /** Until the model has been told how it ended. */
  isOpen: boolean;
  /** The version of its mission's record that the model was last told of. */
  told?: string | undefined;
  charged?: ConversationBudget | undefined;
  /** The questions about it that a person has yet to answer, each by the digest of its ticket. */
  questions?: { ticket: string; plan: string; revision: number }[] | undefined;
}

export const calls: Collection<CallRecord> = {
  name: "call",
  indexes: ({ conversation, digest, isOpen }) => [
    `all/${conversation}`,
    `digest/${digest}`,
    ...(isOpen ? [`open/${conversation}`] : []),
  ],
};
