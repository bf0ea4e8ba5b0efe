import { setKey } from "./data.ts";
import { KeyTree } from "./key-tree.ts";
import { Shape } from "./shapes.ts";

/** Fewer records than this are not worth a shape. */
const MANY = 16;
/** Past these, the keys are data, such as ids, and will not repeat. */
const MOST = { keys: 64, shapes: 200 };

/** Builds the records at one depth of a copy, one after another. Those whose keys repeat are made by their `Shape`. */
export class RecordBuilder {
  private readonly keys: string[] = [];
  private readonly values: unknown[] = [];
  private size = 0;
  private made = 0;
  private shapes = 0;
  private tree: KeyTree<{ uses: number; shape: Shape | undefined }> | undefined = undefined;
  private below: RecordBuilder | undefined = undefined;

  /** For the records within this one's. */
  get inner(): RecordBuilder {
    this.below ??= new RecordBuilder();
    return this.below;
  }

  add(key: string, value: unknown): void {
    this.keys[this.size] = key;
    this.values[this.size++] = value;
  }

  finish(): Record<string, unknown> {
    const { keys, values, size } = this;
    const shape = ++this.made > MANY && size <= MOST.keys && this.shapes < MOST.shapes ? this.shape() : undefined;
    this.size = 0;
    if (shape) return shape.make(values);
    const record = {};
    for (let index = 0; index < size; index++) setKey(record, keys[index], values[index]);
    return record;
  }

  private shape(): Shape | undefined {
    this.tree ??= new KeyTree();
    let node = this.tree;
    for (let index = 0; index < this.size; index++) node = node.after(this.keys[index]);
    if (!node.known) {
      node.known = { uses: 0, shape: undefined };
      this.shapes++;
    }
    if (++node.known.uses === MANY) node.known.shape = Shape.of(this.keys.slice(0, this.size));
    return node.known.shape;
  }
}
