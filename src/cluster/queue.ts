import type { MissionRecord } from "../ledger/missions.ts";

/** A reference to work. The ledger says whether it is still wanted, so one that is lost or repeated does no harm. */
export interface QueuedRequest {
  /** The key of the mission. */
  mission: string;
  /** Requests with one id are one request, for as long as it is in the queue. */
  id: string;
  /** Lower runs first. A whole number, from 1. */
  rank: number;
  /** It is not handed out before this time. */
  at?: number | undefined;
  /** For one candidate of the mission's poll. */
  candidate?: number | undefined;
}

/** Nothing when a request is used up, or else how long to leave it before it is offered again. */
export type Again = { retryMs: number } | undefined;

/** `offers` counts this one. `stalls` counts the consumers that died or froze with the request in hand. */
export type Handler = (request: QueuedRequest, history: { offers: number; stalls: number }) => Promise<Again>;

export interface Consumer {
  /** Takes no more requests, and resolves once those in hand are dealt with. */
  stop(): Promise<void>;
}

export interface Consumption {
  concurrency: number;
  /** How soon a dead consumer's requests come back. */
  leaseMs: number;
  onError(error: unknown): void;
}

export interface Queue {
  /** Never fails: a request that could not be added is found again by the sweep. */
  add(request: QueuedRequest): void;
  consume(handler: Handler, consumption: Consumption): Promise<Consumer>;
}

export interface FlowQueue extends Queue {
  /** Adds a request for each candidate that has none, and holds `parent` back until they are all used up. Never fails. */
  addFlow(parent: QueuedRequest, candidates: readonly number[]): Promise<void>;
  /** Lets `parent` go ahead without the candidates that are left. */
  release(parent: QueuedRequest): Promise<void>;
}

export const MOST_PRIORITY = 1000;

/** Missions mostly wait, on models and on tools, so a worker runs many at once. */
export const DEFAULT_CONCURRENCY = 32;

/** Within a priority, a mission that has begun goes ahead of those that have not. */
export function queuedRequestFor({ id, epoch, queue }: MissionRecord): QueuedRequest {
  const rank = 2 * ((queue?.priority ?? 0) + MOST_PRIORITY + 1) - (epoch > 0 ? 1 : 0);
  return { mission: id, id: `m${id}-${epoch}`, rank };
}

/** A waiting mission has no request until its time is this near, so the queue holds nothing for those that are far off. */
export const WAKE_AHEAD_MS = 2000;

/** Ends the id of such a request, which must not stand in for that of a signal which comes before it. */
export const WAKING = "-at";

export function wakingRequestFor(record: MissionRecord, at: number): QueuedRequest {
  const request = queuedRequestFor(record);
  return { ...request, id: request.id + WAKING, at };
}

export function checkWhole(name: string, value: number, least: number, most: number): void {
  if (!Number.isInteger(value) || value < least || value > most)
    throw new TypeError(`${name} must be a whole number from ${least} to ${most}.`);
}
