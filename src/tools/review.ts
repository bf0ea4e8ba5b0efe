import type { Signature } from "../lisp/signatures/contract.ts";
import { refuseUnknownOptions } from "./descriptor.ts";

// What a tool says about how its writes are reviewed.

/** A write in a reviewer's words. */
export interface Summary {
  text: string;
  amount?: number | bigint | string | undefined;
  currency?: string | undefined;
}

export interface ApprovalRule<Predicate> {
  /** Unstated means always. */
  when?: boolean | Predicate;
  /** How many different people must approve. */
  approvers?: number;
  /** A plan that has waited this long is rejected. */
  expiresMs?: number;
}

export function approvalRule<Predicate extends (...args: never[]) => unknown>(
  approval: boolean | Predicate | ApprovalRule<Predicate> | undefined,
): ApprovalRule<Predicate> & { when: boolean | Predicate } {
  if (typeof approval !== "object" || approval === null) return { when: approval ?? false };
  return { ...approval, when: approval.when ?? true };
}

function mistakeInApproval(rule: ApprovalRule<unknown>): string | undefined {
  refuseUnknownOptions("approval", rule, ["when", "approvers", "expiresMs"]);
  const { when = true, approvers = 1, expiresMs = 1 } = rule;
  if (typeof when !== "boolean" && typeof when !== "function") return "approval.when must be a function.";
  if (!Number.isInteger(approvers) || approvers < 1) return "approval.approvers must be a whole number, 1 or more.";
  if (!Number.isSafeInteger(expiresMs) || expiresMs < 1) return "approval.expiresMs must be a whole number above 0.";
  return undefined;
}

function mistakeInFrom(from: unknown, { input: { type } }: Signature): string | undefined {
  const isName = (name: unknown): boolean => typeof name === "string" && name !== "";
  const isMap = typeof from === "object" && from !== null && !Array.isArray(from);
  if (!isMap || !Object.values(from).every((tools) => [tools].flat().every(isName)))
    return 'from must name a tool for each argument, as in { iban: "get_customer" }.';
  const unknown = Object.keys(from).find((name) => !type.open && !type.fields.some((field) => field.name === name));
  return unknown && `from names ${unknown}, which is not one of its arguments.`;
}

export function mistakeInReview(
  { approval, from, summary }: { approval?: unknown; from?: unknown; summary?: unknown },
  signature: Signature,
): string | undefined {
  if (summary !== undefined && typeof summary !== "function") return "summary must be a function.";
  const inApproval = typeof approval === "object" && approval !== null ? mistakeInApproval(approval) : undefined;
  return inApproval ?? (from === undefined ? undefined : mistakeInFrom(from, signature));
}
