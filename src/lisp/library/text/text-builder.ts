import { allocate } from "../../machine.ts";

const PIECES_PER_JOIN = 2048;

/** Collects a long text within the memory limit. Adding to a string would keep a node alive for every piece. */
export class TextBuilder {
  private joined = "";
  private pieces: string[] = [];
  private length = 0;

  add(piece: string): void {
    this.length += piece.length;
    allocate(this.length, piece.length + 32);
    if (this.pieces.push(piece) === PIECES_PER_JOIN) this.finish();
  }

  /** The text so far. */
  finish(): string {
    this.joined += this.pieces.join("");
    this.pieces = [];
    return this.joined;
  }
}
