import { type Data, isDataMap, ownValue } from "../../data/data.ts";
import { absenceAdvice, isUsuallyAbsent, keysAdvice, keyText } from "../../lisp/checks/keys.ts";
import { outsideEnum } from "../../lisp/checks/matches.ts";
import { spellingOf } from "../../lisp/checks/survey.ts";
import type { Claim, ProgramError } from "../../lisp/protocol.ts";
import { conform, type Path, problemsText } from "../../lisp/signatures/conform.ts";
import type { Contract } from "../../lisp/signatures/contract.ts";
import { signatureText, type Type, typeText } from "../../lisp/signatures/type.ts";
import type { Grants } from "../../tools/grants.ts";
import { isKeyArgument } from "../../tools/tool.ts";

// What signatures can tell of the part of a program that a rehearsal did not reach.

const isUnknown = (data: Data | undefined): boolean => isDataMap(data) && ("$pending" in data || "$str" in data);

const holdsUnknown = (data: Data | undefined): boolean =>
  isUnknown(data) || (typeof data === "object" && data !== null && Object.values(data).some(holdsUnknown));

function dependsOnUnknown(data: Data | undefined, [step, ...rest]: Path): boolean {
  if (step === undefined || isUnknown(data)) return holdsUnknown(data);
  const part = Array.isArray(data) ? data[step as number] : isDataMap(data) ? ownValue(data, String(step)) : undefined;
  return dependsOnUnknown(part, rest);
}

/** What is wrong with a value whatever its unknown parts come to. A schema may accept more than its type, but no other key. */
function certainProblems(contract: Contract, sketch: Data, as: "arguments" | "result"): string {
  if (contract.advisory || isUnknown(sketch)) return "";
  const { value, problems } = conform(contract.type, sketch, as);
  const certain = problems.filter(({ path, message }) => {
    if (message.startsWith("not a parameter")) return !isKeyArgument(String(path[0]));
    if (contract.schema && !/^missing|^expected :enum/.test(message)) return false;
    return !dependsOnUnknown(value, path);
  });
  return problemsText(certain);
}

function required(type: Type): Type {
  const options = type.kind === "union" ? type.options.filter(({ kind }) => kind !== "nil") : [];
  return options.length === 1 ? options[0] : type;
}

const HAS_NO_KEYS = new Set(["string", "int", "float", "decimal", "bool", "datetime", "enum", "list"]);

function partProblem(claim: Extract<Claim, { path: unknown }>, result: Type): string | undefined {
  let type = required(result);
  let name = `The result of tool/${claim.tool}`;
  for (const step of claim.path) {
    if (step === null) {
      if (type.kind !== "list") return undefined;
      type = required(type.of);
      continue;
    }
    if (isUsuallyAbsent(step)) return undefined;
    if (HAS_NO_KEYS.has(type.kind))
      return `${name} is ${typeText(type).slice(0, 200)}, which has no key ${keyText(step)}.`;
    if (type.kind !== "object") return undefined;
    const field = type.fields.find((other) => spellingOf(other.name) === spellingOf(step));
    const names = type.fields.map((other) => other.name);
    if (!field && (type.open || names.length === 0)) return undefined;
    if (!field) return `${name} has no key ${keyText(step)}.${keysAdvice(step, names)}${absenceAdvice(step)}`;
    [type, name] = [required(field.type), keyText(step)];
  }
  const words =
    type.kind === "enum" && type.values.every((value) => typeof value === "string") ? type.values : undefined;
  const holds = words || type.kind === "string" ? "string" : /^(int|float)$/.test(type.kind) ? "number" : undefined;
  if (claim.isOperand && holds === "string") return `${name} is a string, and is used as a number.`;
  for (const { kind, text } of claim.equals) {
    if (holds && kind !== holds) return `${name} is a ${holds}, so it never equals the ${kind} ${text}.`;
    if (words && !words.includes(text)) return outsideEnum(name, text, words);
  }
  return undefined;
}

export function misfit(returns: Contract, sketch: Data): ProgramError | undefined {
  const problems = certainProblems(returns, sketch, "result");
  const message = `The value does not fit ${typeText(returns.type).slice(0, 600)}: ${problems}.`;
  return problems ? { reason: "invalid-return", message } : undefined;
}

export function faultIn(claim: Claim, grants: Grants, returns: Contract): ProgramError | undefined {
  if ("slip" in claim) return { reason: "slip", message: claim.slip };
  if ("returns" in claim) return misfit(returns, claim.returns);
  const callable = grants.find(claim.tool)?.callable;
  if (!callable) return undefined;
  const { input, output } = callable.signature;
  if ("path" in claim) {
    const message = output.advisory ? undefined : partProblem(claim, output.type);
    return message === undefined ? undefined : { reason: "slip", message };
  }
  const problems = certainProblems(input, claim.args, "arguments");
  const takes = signatureText(input.type, output.type).slice(0, 600);
  const message = `tool/${claim.tool} cannot be called so: ${problems}. It takes ${takes}.`;
  return problems ? { reason: "invalid-arguments", message } : undefined;
}
