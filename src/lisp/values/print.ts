import { Thrown } from "../errors.ts";
import { allocate, machine } from "../machine.ts";
import { floatText } from "./numbers.ts";
import { each, refuseEndless } from "./sequence.ts";
import { TypedMap } from "./typed.ts";
import {
  BoxedFloat,
  Char,
  isVector,
  type KeyValue,
  Keyword,
  LispSet,
  look,
  Opaque,
  Pending,
  Sequence,
  Sym,
  type Value,
} from "./types.ts";
import { watch } from "./watch.ts";

export const CHARACTER_NAMES: ReadonlyMap<string, string> = new Map([
  ["\n", "newline"],
  [" ", "space"],
  ["\t", "tab"],
  ["\r", "return"],
  ["\b", "backspace"],
  ["\f", "formfeed"],
]);

interface Style {
  /** Strings and characters as the reader would want them. */
  readable: boolean;
  /** For a preview: the most items of one collection, and the most characters in all. */
  most?: { items: number; characters: number };
  /** For text that no program can read, which may name a pending value where any other must halt. */
  namesPending?: boolean;
}

function numberText(value: number): string {
  if (Number.isSafeInteger(value)) return String(value);
  if (!Number.isFinite(value)) return `##${String(value).replace("Infinity", "Inf")}`;
  const text = floatText(value);
  if (text.length > 14) watch.by?.printed(text);
  return text;
}

class Printer {
  text = "";
  private readonly style: Style;

  constructor(style: Style) {
    this.style = style;
  }

  private write(text: string): void {
    allocate(this.text.length + text.length, text.length + 64);
    this.text += text;
  }

  private get room(): number {
    return (this.style.most?.characters ?? Infinity) - this.text.length;
  }

  private collection(
    coll: Value,
    open: string,
    between: string,
    close: string,
    printItem: (item: Value) => void,
  ): void {
    if (!this.style.most) refuseEndless(coll);
    this.write(open);
    let printed = 0;
    for (const item of each(coll)) {
      if (printed > 0) this.write(between);
      if (this.room <= 0 || (printed === this.style.most?.items && open !== "{")) {
        const size = isVector(coll)
          ? coll.length
          : coll instanceof Sequence || coll instanceof LispSet
            ? coll.size
            : -1;
        this.write(size > 0 && size < Infinity ? `… ${size - printed} more` : "… more");
        break;
      }
      printItem(item);
      printed++;
    }
    this.write(close);
  }

  private string(value: string): void {
    const shown = value.slice(0, Math.max(this.room, 40));
    this.write(this.style.readable ? JSON.stringify(shown) : shown);
    if (shown.length < value.length) this.write(`… ${value.length - shown.length} more characters`);
  }

  private scalar(value: Value): string | undefined {
    if (value === null) return "nil";
    if (typeof value === "number") return numberText(value);
    if (typeof value === "function") return "#function";
    if (typeof value !== "object") return String(value);
    if (value instanceof BoxedFloat) return floatText(value.value);
    if (value instanceof Keyword) return `:${value.name}`;
    if (value instanceof Sym) return value.name;
    if (value instanceof Opaque) return value.toSource();
    if (value instanceof Pending && this.style.namesPending) {
      machine.running.departs?.();
      return "#pending";
    }
    if (!(look(value) instanceof Char)) return undefined;
    const { text } = value as Char;
    return this.style.readable ? `\\${CHARACTER_NAMES.get(text) ?? text}` : text;
  }

  readonly print = (value: Value): void => {
    const scalar = typeof value === "string" ? undefined : this.scalar(value);
    if (scalar !== undefined) this.write(this.style.most ? scalar.slice(0, this.style.most.characters) : scalar);
    else if (typeof value === "string") this.string(value);
    else if (isVector(value)) this.collection(value, "[", " ", "]", this.print);
    else if (value instanceof Sequence) this.collection(value, "(", " ", ")", this.print);
    else if (value instanceof LispSet) this.collection(value, "#{", " ", "}", this.print);
    else {
      if (value instanceof TypedMap) this.write(value.tag);
      this.collection(value, "{", ", ", "}", (entry) => {
        this.print((entry as KeyValue)[0]);
        this.write(" ");
        this.print((entry as KeyValue)[1]);
      });
    }
  };
}

function printed(value: Value, style: Style): string {
  const printer = new Printer(style);
  printer.print(value);
  return printer.text;
}

/** What `pr-str` gives. */
export const toSource = (value: Value): string => printed(value, { readable: true });

/** What `print` shows. */
export const toDisplay = (value: Value): string => printed(value, { readable: false });

/** A bounded rendering that says where it was cut. */
export const preview = (value: Value, characters: number, items = 20): string =>
  printed(value, { readable: true, most: { items, characters }, namesPending: true });

/** A preview that a program is given as a value. */
export const excerpt = (value: Value, characters: number, items: number): string =>
  printed(value, { readable: true, most: { items, characters } });

const LISTED_KEYWORD = /^(?:[([]|#\{)(:[^\s)\]}]+)/;

/** What `str` gives. */
export function toText(value: Value): string {
  if (typeof value === "string") return value;
  if (value === null) return "";
  if (typeof value === "number") return Number.isFinite(value) ? numberText(value) : String(value);
  if (value instanceof Char) return value.text;
  if (value instanceof Thrown && value.data !== null) return `${value.toText()} ${toSource(value.data)}`;
  if (value instanceof Opaque) return value.toText();
  const text = toSource(value);
  const keyword = value instanceof Keyword ? text : watch.by && LISTED_KEYWORD.exec(text)?.[1];
  if (keyword) watch.by?.printed(keyword);
  return text;
}
