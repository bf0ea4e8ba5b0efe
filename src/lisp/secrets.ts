import type { Data } from "../data/data.ts";
import { REDACTED } from "../data/redact.ts";
import type { Verdict } from "./protocol.ts";

/** A shorter value would be found all over any text, so it is hidden only beside its field's name. */
const SHORTEST = 5;
const HEAD = 8;

const spelled = (name: string): string => name.replaceAll("-", "_");

/**
 * Keeps the values of secret fields out of what a model is shown of its turn: beside their names, and wherever else a
 * program has copied them. A program that means to can still disguise one, so this guards against accidents.
 */
export class Secrets {
  private readonly names: Set<string>;
  private readonly fields: RegExp;
  private readonly values = new Set<string>();

  constructor(names: readonly string[]) {
    this.names = new Set(names.map(spelled));
    const choices = [...this.names].map((name) => name.replace(/\W/g, "\\$&").replaceAll("_", "[-_]")).join("|");
    this.fields = new RegExp(`(:(?:${choices}) |"(?:${choices})":? ?)(?:"(?:[^"\\\\]|\\\\.)*"|[\\w.+-]+(?=[,}]))`, "g");
  }

  learn(value: Data, isSecret = false): void {
    if (typeof value === "object" && value !== null) {
      if (Array.isArray(value)) for (const item of value) this.learn(item, isSecret);
      else for (const key in value) this.learn(value[key], isSecret || this.names.has(spelled(key)));
    } else if (isSecret && value !== null && typeof value !== "boolean" && String(value).length >= SHORTEST) {
      this.values.add(String(value)).add(JSON.stringify(String(value)).slice(1, -1));
    }
  }

  hide(verdict: Verdict): void {
    if (verdict.output) verdict.output = this.hidden(verdict.output);
    if ("preview" in verdict && verdict.preview) verdict.preview = this.hidden(verdict.preview);
    if ("error" in verdict) verdict.error.message = this.hidden(verdict.error.message);
    for (const definition of verdict.defined ?? []) definition[1] = this.hidden(definition[1]);
  }

  private hidden(shown: string): string {
    let text = shown.replace(this.fields, `$1"${REDACTED}"`);
    for (const secret of this.values) {
      const head = secret.slice(0, HEAD);
      for (let at = text.indexOf(head); at >= 0; at = text.indexOf(head, at + 1)) {
        let length = head.length;
        while (length < secret.length && text[at + length] === secret[length]) length++;
        // A preview may have cut it short.
        if (length < secret.length && !/^"?…/.test(text.slice(at + length, at + length + 2))) continue;
        text = text.slice(0, at) + REDACTED + text.slice(at + length);
        at += REDACTED.length - 1;
      }
    }
    return text;
  }
}
