import { DATE_ORDERS, type DateOrder, isIsoDate, isoDate, looksLikeDate } from "../data/dates.ts";
import { FileError, type ReadOptions } from "./source.ts";

interface Example {
  cell: string;
  line: number;
}

const DATE_NAME = /(?:^|[^a-z])(?:dates?|due|fecha|valuta)(?:$|[^a-z])|datum|buchungstag/;
/** Sort codes and versions are written this way too. */
const DOUBTFUL = /^\d\d?[.-]\d\d?[.-]\d\d$/;
/** A spreadsheet's count of days, for the years from 1982 to 2064. */
const SERIAL = /^[345]\d{4}(?:\.\d+)?$/;
const SERIAL_OF_1970 = 25_569;
const DAY_MS = 86_400_000;

/** A moment of a spreadsheet, which has no zone. */
export const momentText = (ms: number): string =>
  new Date(Math.round(ms / 1000) * 1000).toISOString().slice(0, 19).replace("T00:00:00", "");

const inOrder = (order: DateOrder) => (cell: string) => (isIsoDate(cell) ? cell : (isoDate(cell, order) ?? cell));

const READERS = {
  "day-first": inOrder("day-first"),
  "month-first": inOrder("month-first"),
  "year-first": inOrder("year-first"),
  serial: (cell: string) => cell && momentText((Number(cell) - SERIAL_OF_1970) * DAY_MS),
};

/** What the cells of one column have said about its dates. A column is one of dates if most of its cells are. */
export class DateColumn {
  private readonly name: string;
  private readonly hasDateName: boolean;
  private cells = 0;
  private dates = 0;
  private serials = 0;
  private latestDate = "";
  private first: Example | undefined;
  private respelled: Example | undefined;
  /** For each order, the first cell that is no date in it. */
  private readonly misfits = new Map<DateOrder, Example>();
  /** The first cell that is another date in another order. */
  private ambiguous: Example | undefined;

  constructor(name: string) {
    this.name = name;
    const words = name.replace(/(?<=[a-z])(?=[A-Z])/g, " ").toLowerCase();
    this.hasDateName = DATE_NAME.test(words) && !/amount|total|balance|sum|due$/.test(words);
  }

  see(cell: string, line: number): void {
    this.cells++;
    this.first ??= { cell, line };
    if (this.hasDateName && SERIAL.test(cell)) this.serials++;
    if (cell !== this.latestDate && !this.isDate(cell, line)) return;
    this.latestDate = cell;
    this.dates++;
  }

  private isDate(cell: string, line: number): boolean {
    if (cell.length < "1/1/26".length) return false;
    if (isIsoDate(cell)) return true;
    if (!looksLikeDate(cell)) return false;
    if (!this.hasDateName && DOUBTFUL.test(cell)) return false;
    const readings = DATE_ORDERS.map((order) => isoDate(cell, order));
    for (const [index, order] of DATE_ORDERS.entries())
      if (!readings[index] && !this.misfits.has(order)) this.misfits.set(order, { cell, line });
    const different = new Set(readings.filter(Boolean)).size;
    if (different > 1) this.ambiguous ??= { cell, line };
    this.respelled ??= { cell, line };
    return different > 0;
  }

  private get isRespelled(): boolean {
    return this.respelled !== undefined && this.dates * 2 >= this.cells;
  }

  private get orders(): DateOrder[] {
    return DATE_ORDERS.filter((order) => !this.misfits.has(order));
  }

  /** The only order in which all of its cells are dates. */
  get proven(): DateOrder | undefined {
    return this.isRespelled && this.orders.length === 1 ? this.orders[0] : undefined;
  }

  /** How to read it as ISO 8601, unless it is no column of dates or needs no change. `usual` is the file's order. */
  reader(file: string, { dates }: ReadOptions, usual: DateOrder | undefined): ((cell: string) => string) | undefined {
    const refuse = ({ cell, line }: Example, problem: string): never => {
      const message = `${cell} in the column ${this.name} ${problem}, or keep it as it is written with --dates keep.`;
      throw new FileError(file, message, line);
    };
    if (dates === "keep") return undefined;
    if (this.first && this.serials === this.cells) {
      const day = READERS.serial(this.first.cell);
      return dates === "serial"
        ? READERS.serial
        : refuse(this.first, `may be how a spreadsheet counts ${day}. Read it so with --dates serial`);
    }
    if (!this.isRespelled) return undefined;
    const { orders, ambiguous } = this;
    const given = dates === "serial" ? undefined : dates;
    const misfit = given && this.misfits.get(given);
    if (misfit) return refuse(misfit, `is not a date when read ${given}. Correct it`);
    if (orders.length === 0) {
      const [last] = [...this.misfits.values()].sort((a, b) => b.line - a.line);
      return refuse(last, "is not a date in an order that fits the cells above it. Correct it");
    }
    const order = given ?? orders.find((one) => one === usual || !ambiguous || orders.length === 1);
    if (order) return READERS[order];
    const { cell } = ambiguous as Example;
    const readings = orders.map((one) => isoDate(cell, one)).join(" or ");
    const flags = orders.map((one) => `--dates ${one}`).join(" or ");
    return refuse(ambiguous as Example, `could be ${readings}. Say which comes first with ${flags}`);
  }
}
