import { type Data, isDataMap } from "../../data/data.ts";
import type { CallRequest } from "../../lisp/protocol.ts";
import { messageOf, refusal } from "../../tools/call.ts";
import type { Frame, Served } from "../frame.ts";
import type { Gate } from "../gate/gate.ts";
import { checkRetryPolicy, type RetryPolicy, withRetry } from "../retry.ts";
import { type AgentCall, callAgent } from "./agents.ts";

/** A model may have written the policy, and waiting spends no budget but the wall's. */
const LONGEST_DELAY_MS = 600_000;

function policyOf(written: Data): RetryPolicy {
  if (!isDataMap(written)) throw new TypeError('Its policy is a map, such as {:models ["main" "backup"]}.');
  const camel = (name: string): string => name.replace(/[-_](\w)/g, (_, letter: string) => letter.toUpperCase());
  const given = Object.entries(written).filter(([, value]) => value !== null);
  const policy: RetryPolicy = Object.fromEntries(given.map(([name, value]) => [camel(name), value]));
  checkRetryPolicy(policy);
  if ((policy.maxDelayMs ?? 0) > LONGEST_DELAY_MS) throw new TypeError(`:max-delay-ms is at most ${LONGEST_DELAY_MS}.`);
  return policy;
}

/** Serves `agent.retry/run`. Each attempt has an address of its own, so that the next finds its writes replayable. */
export async function callWithRetry(
  gate: Gate,
  request: CallRequest,
  turn: Frame,
  call: AgentCall,
  written: Data,
): Promise<Served> {
  let policy: RetryPolicy;
  try {
    policy = policyOf(written);
  } catch (error) {
    return { reply: refusal("invalid-arguments", `${call.name} was not run. ${messageOf(error)}`) };
  }
  let attempts = 0;
  const last = await withRetry(
    async ({ model = call.model }) => {
      const served = await callAgent(
        gate,
        { ...request, id: `${request.id}~${++attempts}` },
        turn,
        { ...call, model },
        true,
      );
      const outcome = "value" in served.reply && isDataMap(served.reply.value) ? served.reply.value : {};
      return { status: "paused", ...outcome, served };
    },
    { ...policy, signal: turn.cancellation.signal },
  );
  turn.cancellation.throwIfCancelled();
  return last.served;
}
