import type { Context } from "hono";
import { HTTPException } from "hono/http-exception";
import { z } from "zod";
import { Clipper } from "./presenter.ts";

export function refuse(status: 400 | 401 | 403 | 404 | 409 | 413, message: string): never {
  throw new HTTPException(status, { message });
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

export async function bodyOf<Shape extends z.ZodRawShape>(
  context: Context,
  shape: Shape,
): Promise<z.infer<z.ZodObject<Shape>>> {
  return checked(shape, await context.req.json().catch(() => refuse(400, "The body must be JSON.")));
}

/** Answers with a view, or with the one long text in it that the request names as `whole`. */
export async function answer(context: Context, view: (clipper: Clipper) => Promise<object>): Promise<Response> {
  const clipper = new Clipper(context.req.url);
  const made = await view(clipper);
  if (context.req.query("whole") === undefined) return context.json(made);
  return context.json({ text: clipper.found ?? refuse(404, "That text is no longer there.") });
}
