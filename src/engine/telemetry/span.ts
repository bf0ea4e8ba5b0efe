import type * as Otel from "@opentelemetry/api";
import { Stop } from "../../ledger/outcome.ts";
import { otel, remote, type StoredTrace, storedTrace } from "../../tools/trace-context.ts";

export interface Opening extends Pick<Otel.SpanOptions, "attributes" | "kind" | "links"> {
  name: string;
}

/** How a span ends. `error` is a short code, and never a message, which could quote a payload. */
export interface Closing {
  attributes?: Otel.Attributes | undefined;
  error?: string | undefined;
}

/** Work that was called off, as a vote's last candidates are, has not failed. A fault of ours shows on the mission. */
function stoppedBy(error: unknown): Closing {
  const ending = error instanceof Stop ? error.ending : undefined;
  if (!ending || ending.status === "cancelled" || ending.status === "waiting")
    return { attributes: { "onceover.stopped": true } };
  return { error: "error" in ending ? ending.error.reason : ending.status };
}

/**
 * A span that starts only when something under it is really done, so that replaying a journal leaves no trace. Its
 * parent is explicit, so the tree is right with or without a context manager.
 */
export class Span {
  private readonly api = otel() as typeof Otel;
  private readonly openedAt = Date.now();
  private readonly parent: Span | Otel.Context;
  private readonly opening: Opening;
  private live: { span: Otel.Span; context: Otel.Context } | undefined;

  constructor(parent: Span | Otel.Context, opening: Opening) {
    this.parent = parent;
    this.opening = opening;
  }

  /** Stands for another host's span, as the parent of this host's part of the work. */
  static elsewhere(stored: StoredTrace | undefined): Span | undefined {
    const api = otel();
    if (!api || !stored) return undefined;
    const context = api.trace.setSpanContext(api.ROOT_CONTEXT, remote(stored));
    const made = new Span(context, { name: "" });
    made.live = { span: api.trace.getSpan(context) as Otel.Span, context };
    return made;
  }

  start(): { span: Otel.Span; context: Otel.Context } {
    if (this.live) return this.live;
    const { api, parent, openedAt } = this;
    // Left to itself, the SDK times a span more finely than in milliseconds.
    const startTime = openedAt < Date.now() ? openedAt : undefined;
    const { name, ...options } = this.opening;
    const above = parent instanceof Span ? parent.start().context : parent;
    const span = api.trace.getTracer("onceover").startSpan(name, { ...options, startTime }, above);
    this.live = { span, context: api.trace.setSpan(above, span) };
    return this.live;
  }

  get stored(): StoredTrace | undefined {
    return storedTrace(this.start().span.spanContext());
  }

  link(other: StoredTrace | undefined): void {
    if (other) this.start().span.addLink({ context: remote(other) });
  }

  end({ attributes = {}, error }: Closing): void {
    const span = this.live?.span;
    span?.setAttributes(attributes);
    if (error !== undefined) span?.setAttribute("error.type", error).setStatus({ code: this.api.SpanStatusCode.ERROR });
    span?.end();
  }

  /** Ends the span with the work. If it has started, spans that the work makes of its own nest under it. */
  async around<T>(work: () => Promise<T>, closing: (result: T) => Closing): Promise<T> {
    let result: T;
    try {
      result = await (this.live ? this.api.context.with(this.live.context, work) : work());
    } catch (error) {
      this.end(stoppedBy(error));
      throw error;
    }
    this.end(this.live ? closing(result) : {});
    return result;
  }
}
