import { canonical, digest } from "../../data/canonical.ts";
import { type Data, isDataMap } from "../../data/data.ts";
import { foldedName } from "./rows.ts";

// A likeness is a hash of part of a row, so two rows that share one agree on that part. They are stored, so how they
// are computed cannot change.

type Cell = [column: string, value: Data];

/** Two of these add up to a number that is still exact. */
const RANGE = 2 ** 52;

const hashOf = (text: string): number => Number.parseInt(digest(text).slice(0, 13), 16);

const sumOf = (hashes: number[]): number => hashes.reduce((sum, hash) => (sum + hash) % RANGE, 0);

const hashesOf = (cells: Cell[]): number[] =>
  cells.map(([name, value]) => hashOf(canonical([foldedName(name), value])));

/** An agent that takes the whole row has it as its only argument. An empty cell is as good as none. */
function cellsOf(row: Data): Cell[] {
  const cells = isDataMap(row) ? Object.entries(row) : [];
  if (cells.length === 1 && isDataMap(cells[0][1])) return cellsOf(cells[0][1]);
  return cells.filter(([, value]) => value !== null && value !== "");
}

/** Of all the cells, and of all but each one. A sum lets a cell be taken out without hashing the rest again. */
export function butForOneCell(row: Data): number[] {
  const hashes = hashesOf(cellsOf(row));
  if (hashes.length < 2) return hashes;
  const whole = sumOf(hashes);
  return [whole, ...hashes.map((hash) => (whole + RANGE - hash) % RANGE)];
}

/** Of the cells that are not numbers, which stay when amounts are mended. */
export function butForNumbers(args: Data): number[] {
  const cells = cellsOf(args).filter(([, value]) => typeof value !== "number" && typeof value !== "bigint");
  return cells.length > 0 ? [hashOf(`${sumOf(hashesOf(cells))}`)] : [];
}
