// What is kept for ever of a mission or a business key once `retain` has let the rest go. Each is a short list, in no
// index, whose id is its key. It reads as a pruned record, so the rules for those hold for it.

export const FORGOTTEN = "(pruned)";

/** Stored by position, so only the end of this can change. */
const STATES = ["returned", "subject-failure", "provider-failure", "diverged", "cancelled"] as const;

export const missionTombstone = (state: string): unknown[] => [(STATES as readonly string[]).indexOf(state)];

/** It has no name, since its key is a hash. */
export const forgottenMission = (id: string, [state]: unknown[], at: number) => ({
  id,
  order: "",
  mission: FORGOTTEN,
  subject: FORGOTTEN,
  jobDigest: FORGOTTEN,
  scope: id,
  options: {},
  secrets: [],
  state: STATES[state as number],
  epoch: 0,
  createdAt: at,
  updatedAt: at,
  prunedAt: at,
  erased: true as const,
});

/** The digest is empty where the arguments are not known. */
export const keyTombstone = (argsDigest: string): unknown[] => [Buffer.from(argsDigest, "hex").toString("base64url")];

export const forgottenWrite = (id: string, [argsDigest]: unknown[], at: number) => ({
  id,
  order: "",
  mission: FORGOTTEN,
  scope: FORGOTTEN,
  tool: FORGOTTEN,
  args: null,
  argsDigest: Buffer.from(argsDigest as string, "base64url").toString("hex"),
  identity: "business-key" as const,
  idempotencyKey: id,
  holder: { mission: FORGOTTEN, attempt: 0, address: "" },
  state: "done" as const,
  claim: { token: "", mission: FORGOTTEN, epoch: 0, timeoutMs: 0, resent: false },
  history: [],
  prunedAt: at,
});
