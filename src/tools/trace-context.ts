import { createRequire } from "node:module";
import type * as Otel from "@opentelemetry/api";

const REGISTRY = Symbol.for("opentelemetry.js.api.1");

let loaded: typeof Otel | undefined;

/** The API, but only once the application has registered a tracer provider. Until then it is not even loaded. */
export function otel(): typeof Otel | undefined {
  if (!(globalThis as { [REGISTRY]?: { trace?: unknown } })[REGISTRY]?.trace) return undefined;
  loaded ??= createRequire(import.meta.url)("@opentelemetry/api");
  return loaded;
}

/** W3C trace context. Baggage is left out, since it may hold what should not be stored. */
export interface StoredTrace {
  traceId: string;
  spanId: string;
  traceFlags: number;
  traceState?: string | undefined;
}

export function storedTrace(context: Otel.SpanContext | undefined): StoredTrace | undefined {
  if (!context || !otel()?.isSpanContextValid(context)) return undefined;
  const { traceId, spanId, traceFlags, traceState } = context;
  return { traceId, spanId, traceFlags, traceState: traceState?.serialize() };
}

/** Where the caller is in its own trace, for whoever comes to run its mission. */
export const activeTrace = (): StoredTrace | undefined => storedTrace(otel()?.trace.getActiveSpan()?.spanContext());

export function remote({ traceState, ...ids }: StoredTrace): Otel.SpanContext {
  return { ...ids, isRemote: true, traceState: traceState ? otel()?.createTraceState(traceState) : undefined };
}

/** The active trace as the application's propagator writes it, for a request that no instrumentation sees. */
export function traceHeaders(): Record<string, string> {
  const api = otel();
  const headers: Record<string, string> = {};
  api?.propagation.inject(api.propagation.deleteBaggage(api.context.active()), headers);
  return headers;
}
