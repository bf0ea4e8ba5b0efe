import type { ProgramLimits } from "../lisp/protocol.ts";
import { refuseUnknownOptions } from "../tools/descriptor.ts";

export interface Limits extends ProgramLimits {
  journalBytes: number;
  toolTimeoutMs: number;
  leaseMs: number;
  turns: number;
  depth: number;
  toolCalls: number;
  modelCalls: number;
  waits: number;
  parallel: number;
  tokens: number;
  cost: number;
  wallMs: number;
}

export const DEFAULT_LIMITS: Limits = {
  cpuMs: 5000,
  memoryMb: 256,
  sourceBytes: 2 ** 20,
  valueBytes: 64 * 2 ** 20,
  journalBytes: 256 * 2 ** 20,
  toolTimeoutMs: 60_000,
  leaseMs: 15_000,
  turns: 8,
  depth: 4,
  toolCalls: 10_000,
  modelCalls: 200,
  waits: 1000,
  parallel: 32,
  tokens: Infinity,
  cost: Infinity,
  wallMs: Infinity,
};

const NAMES = Object.keys(DEFAULT_LIMITS);
const MAY_BE_ZERO = ["depth", "toolCalls", "modelCalls", "waits", "tokens", "cost"];

export function withLimits(base: Limits, overrides: Partial<Limits> | undefined): Limits {
  if (!overrides) return base;
  refuseUnknownOptions("limits", overrides, NAMES);
  const given = Object.entries(overrides).filter(([, value]) => value !== undefined);
  for (const [name, value] of given) {
    const isValid = typeof value === "number" && (MAY_BE_ZERO.includes(name) ? value >= 0 : value >= 1);
    if (!isValid)
      throw new TypeError(`limits.${name} must be a number, at least ${MAY_BE_ZERO.includes(name) ? 0 : 1}.`);
  }
  return { ...base, ...Object.fromEntries(given) };
}

const forPrograms = new WeakMap<Limits, ProgramLimits>();

/** The limits that a sandbox is told, as one object for all the turns that run under them. */
export function programLimits(limits: Limits): ProgramLimits {
  const { cpuMs, memoryMb, sourceBytes, valueBytes } = limits;
  if (!forPrograms.has(limits)) forPrograms.set(limits, { cpuMs, memoryMb, sourceBytes, valueBytes });
  return forPrograms.get(limits) as ProgramLimits;
}
