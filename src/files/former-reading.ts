import { type CellReader, Column, cellReaders } from "./columns.ts";
import { wasExtra } from "./extra-rows.ts";
import type { Line } from "./layout.ts";
import { misfit } from "./shape.ts";
import type { ReadOptions } from "./source.ts";

/**
 * A table as version 0.2.0 typed it: amounts and dates were text, and most totals and notes were rows, which could make
 * text of a column of numbers. A batch stored its rows under hashes of that reading, so it cannot change.
 */
export class FormerReading {
  private readonly header: Line;
  private readonly names: string[];
  private readonly width: number;
  private readonly options: ReadOptions;
  private readonly columns: Column[];

  constructor(header: Line, names: string[], width: number, options: ReadOptions) {
    const texts = [...(options.textColumns ?? []), ...(options.stringColumns ?? [])];
    this.header = header;
    this.names = names;
    this.width = width;
    this.options = options;
    this.columns = names.map((name) => new Column(name, texts.includes(name)));
  }

  see(line: Line): void {
    const { header, names, width, options, columns } = this;
    if ((options.extraRows !== "keep" && wasExtra(line, header)) || misfit(line, header, names, width)) return;
    for (let index = 0; index < width; index++) columns[index].see(line.cells[index], line.line);
  }

  /** Undefined for a table that it refused. */
  readers(delimiter: string): CellReader[] | undefined {
    try {
      return cellReaders("", this.columns, delimiter, this.options);
    } catch {
      return undefined;
    }
  }
}
