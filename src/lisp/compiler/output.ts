import { interned } from "../../data/shapes.ts";
import { spend } from "../machine.ts";
import type { Value } from "../values/types.ts";

/**
 * The JavaScript being written. Nothing from a program's text ever goes into it: locals are numbered, and literals and
 * names live in a table that the code indexes.
 */
export class Output {
  readonly constants: unknown[] = [];
  /** Run once for each scope that the program is run in, before its body. */
  readonly prologue: string[] = [];
  readonly lines: string[] = [];
  private readonly constantNames = new Map<unknown, string>();
  private readonly hoisted = new Map<string, string>();
  private temporaries = 0;

  line(code: string): void {
    spend(4);
    this.lines.push(code);
  }

  temporary(): string {
    return `t${this.temporaries++}`;
  }

  /** Evaluates `expression` here, and gives a name for its value. */
  bind(expression: string): string {
    const name = this.temporary();
    this.line(`const ${name} = ${expression};`);
    return name;
  }

  constant(value: unknown): string {
    let name = this.constantNames.get(value);
    if (name === undefined) {
      const isShortText = typeof value === "string" && value.length < 64;
      name = `k${this.constants.push(isShortText ? interned(value) : value) - 1}`;
      this.constantNames.set(value, name);
    }
    return name;
  }

  /** Small integers are written out, as digits that we format, because V8 folds them into the arithmetic. */
  value(value: Value): string {
    if (value === null || typeof value === "boolean") return String(value);
    return typeof value === "number" && (value | 0) === value ? `(${value | 0})` : this.constant(value);
  }

  /** An expression that evaluates `expression` the first time that it is reached in a scope, and keeps its value. */
  once(expression: string): string {
    const name = this.temporary();
    this.prologue.push(`let ${name};`);
    return `(${name} ??= ${expression})`;
  }

  hoist(expression: string): string {
    let name = this.hoisted.get(expression);
    if (name === undefined) {
      name = `h${this.hoisted.size}`;
      this.hoisted.set(expression, name);
      this.prologue.push(`const ${name} = ${expression};`);
    }
    return name;
  }
}
