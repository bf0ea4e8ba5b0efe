import type { DataMap } from "../../data/data.ts";
import type { Declared } from "../protocol.ts";
import { mayStandFor } from "../values/spelling.ts";
import { type RecordShape, Survey, spellingOf } from "./survey.ts";

/** A scope's inputs, which are surveyed only if a check comes to ask about them. */
export function surveyOf(inputs: DataMap, declared: Declared | undefined): () => Survey {
  let survey: Survey | undefined;
  return () => {
    if (survey) return survey;
    survey = new Survey();
    for (const [name, value] of Object.entries(inputs)) {
      survey.add(`data/${name}`, value);
      if (declared) survey.declared.set(`data/${name}`, declared);
    }
    return survey;
  };
}

/** What is known of a scope's data as of one turn. The turn before keeps its own, in case this one is undone. */
export class Given {
  private surveyed: Survey | undefined;
  /** The keys that its programs put into maps that they were given. */
  readonly added: Set<string>;
  private readonly inputs: () => Survey;

  constructor(inputs: () => Survey, before?: Given) {
    this.inputs = inputs;
    this.surveyed = before?.surveyed && new Survey(before.surveyed);
    this.added = new Set(before?.added);
  }

  get results(): Survey {
    this.surveyed ??= new Survey();
    return this.surveyed;
  }

  private get surveys(): Survey[] {
    return [this.inputs(), this.results];
  }

  get isComplete(): boolean {
    return !this.surveys.some(({ isFull }) => isFull);
  }

  get shapes(): RecordShape[] {
    return this.surveys.flatMap(({ shapes }) => [...shapes.values()]);
  }

  get declarations(): Declared[] {
    return this.surveys.flatMap(({ declared }) => [...declared.values()]);
  }

  /** The keys of the data that a keyword of this name stands for. */
  spellingsOf(name: string): string[] {
    const spelling = spellingOf(name);
    const alike = new Set(this.surveys.flatMap(({ spellings }) => spellings.get(spelling) ?? []));
    return [...alike].filter((key) => mayStandFor(name, key));
  }

  isOptional(name: string): boolean {
    const spelling = spellingOf(name);
    return this.declarations.some(({ optional }) => optional.some((field) => spellingOf(field) === spelling));
  }

  /** The words that a field can hold, if every source that has such a field declares them. */
  enumOf(field: string): string[] | undefined {
    const names = this.spellingsOf(field);
    const words = new Set<string>();
    for (const { source, keys } of this.shapes) {
      const name = names.find((one) => keys.has(one));
      if (name === undefined) continue;
      const declared = this.results.declared.get(source) ?? this.inputs().declared.get(source);
      const own = declared?.enums.find(([other]) => other === name)?.[1];
      if (!own) return undefined;
      for (const word of own) words.add(word);
    }
    return words.size > 0 ? [...words] : undefined;
  }
}
