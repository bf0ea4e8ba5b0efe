import { type Data, type DataMap, isDataMap } from "../data/data.ts";
import type { Reply } from "../lisp/protocol.ts";
import { check } from "../lisp/signatures/contract.ts";
import { signatureText } from "../lisp/signatures/type.ts";
import { argumentsFor, messageOf, refusal, type ToolCall } from "./call.ts";
import { type Caller, isKeyArgument, KEY_ARGUMENT, type Tool } from "./tool.ts";

const MAX_KEY_LENGTH = 1000;

export interface Validated extends ToolCall {
  /** The arguments as the program gave them, less any key that the signature does not declare. */
  given: Data;
  key: string | undefined;
}

export function keyText(key: unknown): string | undefined {
  const isScalar = typeof key === "string" || typeof key === "bigint" || Number.isFinite(key);
  return isScalar && key !== "" && String(key).length <= MAX_KEY_LENGTH ? String(key) : undefined;
}

/** Checks a call's arguments, and takes out the `:idempotency-key` that every write accepts. */
export async function validate(name: string, tool: Tool, args: Data): Promise<Validated | Reply> {
  const { input, output } = tool.signature;
  const invalid = (problem: string): Reply =>
    refusal(
      "invalid-arguments",
      `tool/${name} was not called: ${problem}. It takes ${signatureText(input.type, output.type).slice(0, 600)}`,
    );
  const keyName = tool.spec.effect !== "read" && isDataMap(args) ? Object.keys(args).find(isKeyArgument) : undefined;
  let given = args;
  let key: string | undefined;
  if (keyName !== undefined) {
    const { [keyName]: written, ...rest } = args as DataMap;
    key = keyText(written);
    if (key === undefined && written !== null) return invalid(`:${KEY_ARGUMENT} must be a short string or a number`);
    if (!input.type.fields.some((field) => isKeyArgument(field.name))) given = rest;
  }
  try {
    const checked = await check(input, given, "arguments");
    return checked.ok ? { name, tool, args: checked.data, parsed: checked.host, given, key } : invalid(checked.message);
  } catch (error) {
    return invalid(messageOf(error));
  }
}

/** Throws whatever the tool's `effect` does. */
export function isReadCall(call: ToolCall): boolean {
  const { effect } = call.tool.spec;
  return (typeof effect === "function" ? effect(argumentsFor(call)) : effect) === "read";
}

/** Throws if the write lacks the key that its tool requires. */
export function businessKeyOf(call: Validated, caller: Caller): string | undefined {
  const { once } = call.tool.spec;
  if (once === true && call.key === undefined) {
    const advice = 'Name the thing being done, as in "refund-1042", and use the same key if you try again.';
    throw new Error(`it needs an :${KEY_ARGUMENT}. ${advice}`);
  }
  if (typeof once !== "object") return undefined;
  const key = keyText(once.key(argumentsFor(call), caller));
  if (key === undefined) throw new Error("its once.key gave no string or number for these arguments.");
  return key;
}

/** A write's identity does not include its key, even where the tool's own signature declares it. */
export function withoutKey(args: Data): Data {
  if (!isDataMap(args) || !Object.keys(args).some(isKeyArgument)) return args;
  return Object.fromEntries(Object.entries(args).filter(([name]) => !isKeyArgument(name)));
}
