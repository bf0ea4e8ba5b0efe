import { allocate } from "../../machine.ts";

/** A rope keeps a node alive for every piece, so it is flattened each time that it has grown by this many. */
const PIECES_PER_ROPE = 2048;

/** Collects a long text within the memory limit. */
export class TextBuilder {
  private joined = "";
  private rope = "";
  private pieces = 0;

  add(piece: string): void {
    allocate(this.joined.length + this.rope.length + piece.length, piece.length + 32);
    if (++this.pieces % PIECES_PER_ROPE > 0 || piece === "") {
      this.rope += piece;
      return;
    }
    // Joining two or more strings gives a flat one.
    this.joined += [this.rope, piece].join("");
    this.rope = "";
  }

  /** The text so far. */
  finish(): string {
    return this.joined + this.rope;
  }
}
