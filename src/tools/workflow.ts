import { SourceError } from "../lisp/errors.ts";
import { malformed } from "../lisp/forms.ts";
import { headerOf, namesOf, signatureIn, textOf } from "../lisp/preludes/outline.ts";
import { positionOf, read } from "../lisp/reader.ts";
import { type Agent, agent } from "./agent.ts";

const ATTRIBUTES = ["signature", "tools", "models", "preludes", "llm", "secret", "doc"];

/**
 * An agent whose whole body is this program. It may begin `(ns name "doc" {:signature "…" :tools […]})`. With no
 * `:tools` it is granted them all, and with no `:signature` it takes any arguments. `file` names it in errors.
 */
export function workflow(program: string, file = "workflow"): Agent {
  try {
    const header = headerOf(read(program)[0]);
    const attributes = header?.attributes ?? new Map();
    for (const [name, form] of attributes) {
      if (!ATTRIBUTES.includes(name))
        malformed(form, `A workflow has no :${name}. It takes :${ATTRIBUTES.join(", :")}.`);
    }
    return agent({
      program,
      description: header?.doc,
      signature: header && signatureIn(header),
      tools: namesOf(attributes.get("tools")) ?? ["*"],
      models: namesOf(attributes.get("models")),
      preludes: namesOf(attributes.get("preludes")),
      secret: namesOf(attributes.get("secret")),
      model: textOf(attributes.get("llm")),
    });
  } catch (error) {
    if (!(error instanceof SourceError)) throw error;
    const { line, column } = positionOf(program, error.offset);
    throw new SyntaxError(`${file}:${line}:${column}: ${error.message}`);
  }
}
