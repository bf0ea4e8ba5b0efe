import { toData } from "../data/convert.ts";
import type { Data } from "../data/data.ts";
import { shareIdentity } from "../data/error-identity.ts";
import { DEFAULT_LIMITS } from "../engine/limits.ts";
import { newMissionId } from "../ledger/missions.ts";
import { permitFor } from "../ledger/writes/permits.ts";
import type { Reply } from "../lisp/protocol.ts";
import { Cancellation } from "../supervisors/cancellation.ts";
import { systemClock as clock } from "../supervisors/clock.ts";
import { businessKeyOf, isReadCall, type Validated, validate } from "../tools/arguments.ts";
import { argumentsFor, checkedResult, messageOf } from "../tools/call.ts";
import { withDeadline } from "../tools/deadline.ts";
import { refuseUnknownOptions } from "../tools/descriptor.ts";
import type { Registered, Untyped } from "../tools/register.ts";
import type { CallContext, Caller, Tool } from "../tools/tool.ts";

export interface CallToolOptions {
  /** What messages call the tool. */
  name?: string | undefined;
  /** A new id, unless given. */
  mission?: string | undefined;
  tenant?: string | undefined;
  context?: Registered<"context", unknown> | undefined;
  /** What a runtime's `credentials` would give. */
  credentials?: Registered<"credentials", unknown> | undefined;
  /** For a write. A new key, unless given. */
  idempotencyKey?: string | undefined;
}

const OPTIONS = ["name", "mission", "tenant", "context", "credentials", "idempotencyKey"];

/** Thrown by `callTool` where a program would be given this error by the gate. */
export class ToolCallError extends Error {
  override readonly name = "ToolCallError";
  /** `invalid-arguments` or `invalid-result`. */
  readonly reason: string;

  constructor({ reason, message }: { reason: string; message: string }) {
    super(message);
    this.reason = reason;
  }
}
shareIdentity(ToolCallError, "ToolCallError");

function valueIn(reply: Reply): Data {
  if ("error" in reply) throw new ToolCallError(reply.error);
  return "value" in reply ? reply.value : null;
}

/** Throws for a write that lacks the key that its tool requires. */
function checkIsWrite(call: Validated, caller: Caller): boolean {
  try {
    if (isReadCall(call)) return false;
    businessKeyOf(call, caller);
    return true;
  } catch (error) {
    const message = `tool/${call.name} was not called: ${messageOf(error)}`;
    throw new ToolCallError({ reason: "invalid-arguments", message });
  }
}

/**
 * For a test: runs one tool as a program's call would, and gives what the program would be given. What the tool throws
 * is thrown. There is no ledger, so nothing is held for approval and every call is made.
 */
export async function callTool(tool: Tool, args: object = {}, options: CallToolOptions = {}): Promise<Untyped> {
  if (tool?.kind !== "tool") throw new TypeError("callTool takes a tool that was made with tool({ … }).");
  refuseUnknownOptions("callTool", options, OPTIONS);
  const { name = "tested", mission = newMissionId(), tenant, credentials } = options;
  const limits = DEFAULT_LIMITS;
  const caller = { mission, tenant, context: options.context === undefined ? undefined : toData(options.context) };
  const call = await validate(name, tool, toData(args, limits.valueBytes));
  if (!("tool" in call)) return valueIn(call);
  const idempotencyKey = checkIsWrite(call, caller) ? (options.idempotencyKey ?? newMissionId()) : "";
  const access = credentials === undefined ? undefined : { credentials: () => credentials };
  const permit = await permitFor(call, { access, caller, limits }, clock, new Cancellation());
  const run = (context: CallContext): unknown => tool.spec.run(argumentsFor(call), context);
  const terms = { caller, clock, idempotencyKey, timeoutMs: tool.spec.timeoutMs ?? limits.toolTimeoutMs };
  const result = await withDeadline((context) => permit.run(run, context), terms);
  return valueIn(await checkedResult(call, result, limits.valueBytes));
}
