import type { Context } from "hono";
import { HTTPException } from "hono/http-exception";
import { z } from "zod";
import { LedgerError } from "../../api/ledger.ts";
import { PlanError } from "../../engine/plans/decide.ts";
import { VoteError } from "../../engine/voting/pick.ts";
import { PagingError } from "../../ledger/database.ts";
import { StoreError } from "../../ledger/stores/store.ts";
import { Clipper } from "./presenter.ts";
import { hasRole, type Reviewer, type Role } from "./roles.ts";

export function refuse(status: 400 | 401 | 403 | 404 | 409 | 413, message: string): never {
  throw new HTTPException(status, { message });
}

function statusOf(error: Error): HTTPException["status"] {
  if (error instanceof HTTPException) return error.status;
  if (error instanceof PagingError) return 400;
  if (error instanceof PlanError || error instanceof LedgerError || error instanceof VoteError) return 409;
  return error instanceof StoreError ? 503 : 500;
}

export const answerError = (error: Error, context: Context): Response =>
  error instanceof HTTPException && error.res ? error.res : context.json({ error: error.message }, statusOf(error));

export const answerNotFound = (context: Context): Response =>
  context.json({ error: "There is nothing at this address." }, 404);

export const reviewerOf = (context: Context): Reviewer => context.env.reviewer;

export function demand(context: Context, role: Role): void {
  const reviewer = reviewerOf(context);
  if (!hasRole(reviewer, role)) refuse(403, `This needs the role ${role}, and yours is ${reviewer.role}.`);
}

function checked<Shape extends z.ZodRawShape>(shape: Shape, given: unknown): z.infer<z.ZodObject<Shape>> {
  const { data, error } = z.strictObject(shape).safeParse(given);
  const problems = error?.issues.map(({ path, message }) => [...path, message].join(": "));
  return problems ? refuse(400, problems.join("; ")) : (data as z.infer<z.ZodObject<Shape>>);
}

export const text = z.string().max(1000).optional();
export const position = z.coerce.number().int().min(0).default(0);
export const decider = z.string("give your name, which is recorded").trim().min(1, "give your name").max(200);

/** A misspelt filter is refused, so that it cannot pass for no filter. */
export function queryOf<Shape extends z.ZodRawShape>(context: Context, shape: Shape): z.infer<z.ZodObject<Shape>> {
  const { whole: _forTheClipper, ...query } = context.req.query();
  return checked(shape, query);
}

/** A reviewer who has signed in decides under their own name, whatever `by` the body gives. */
export async function bodyOf<Shape extends z.ZodRawShape>(
  context: Context,
  shape: Shape,
): Promise<z.infer<z.ZodObject<Shape>>> {
  const body = await context.req.json().catch(() => refuse(400, "The body must be JSON."));
  // An undo sends writes of its own, also when it comes with a rejection.
  if (body?.undo) demand(context, "operate");
  const { name } = reviewerOf(context);
  return checked(shape, name !== undefined && "by" in shape ? { ...body, by: name } : body);
}

/** Answers with a view, or with the one long text in it that the request names as `whole`. */
export async function answer(context: Context, view: (clipper: Clipper) => Promise<object>): Promise<Response> {
  const clipper = new Clipper(context.req.url);
  const made = await view(clipper);
  if (context.req.query("whole") === undefined) return context.json(made);
  return context.json({ text: clipper.found ?? refuse(404, "That text is no longer there.") });
}
