import { constant } from "../../builtin.ts";
import { Opaque } from "../../values/types.ts";

/** A Java constant that only says how something is to be done, such as `RoundingMode/HALF_UP`. */
export class Setting extends Opaque {
  readonly typeName: string;
  readonly name: string;

  constructor(typeName: string, name: string) {
    super();
    this.typeName = typeName;
    this.name = name;
  }

  toText(): string {
    return this.name;
  }

  override toSource(): string {
    return `${this.typeName}/${this.name}`;
  }

  override identity(): string {
    return this.name;
  }
}

export const settings = (typeName: string, doc: string, names: readonly string[]) =>
  names.map((name) => constant(`${typeName}/${name}`, doc, () => new Setting(typeName, name)));
