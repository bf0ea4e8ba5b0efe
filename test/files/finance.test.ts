import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { agent, readData, readRows } from "../../src/index.ts";
import { scratchFolder, startRuntime } from "../support/runtime.ts";
import { workbookOf } from "../support/workbook.mjs";

function file(content, name = "t.csv") {
  const path = join(scratchFolder(), name);
  writeFileSync(path, content);
  return path;
}

const read = (content, options) => readData(file(content), options);

const column = async (cells, options, name = "v") =>
  (await read([`k;${name}`, ...cells.map((cell) => `x;${cell}`)].join("\n"), options)).map((row) => row[name]);

describe("a column", () => {
  it.each([
    ["-37,40|+50,00", [-37.4, 50]],
    ["50,00-|1.200,00", [-50, 1200]],
    ["(3.00)|4.50|", [-3, 4.5, null]],
    ["$1,120.00|-$5|($2.50)|$ (1.00)|$ -", [1120, -5, -2.5, -1, 0]],
    ["1 234,50 €|-2,00 €", [1234.5, -2]],
    ["CHF 1'200.50|CHF -3.00", [1200.5, -3]],
    ["₹1,12,000.50", [112000.5]],
    ["+5|-3", [5, -3]],
    ["31/01/2026|01/02/2026|", ["2026-01-31", "2026-02-01", ""]],
    ["1/31/2026 2:05 PM|2/1/2026", ["2026-01-31T14:05:00", "2026-02-01"]],
    ["3 Feb 2026|04-Mar-26|April 5, 2026|2026/5/6", ["2026-02-03", "2026-03-04", "2026-04-05", "2026-05-06"]],
    ["13.02.2026|pending|14.02.2026", ["2026-02-13", "pending", "2026-02-14"]],
  ])("of %s is read", async (cells, values) => expect(await column(cells.split("|"))).toEqual(values));

  it.each([
    "$5.00|€5.00",
    "+4930123|+4930124",
    "(212)|(646)",
    "TOP 10|TOP 20",
    "5%|7.5%",
    "20-10-30|30-11-12",
    "ABC 1.50",
  ])("of %s stays text", async (cells) => expect(await column(cells.split("|"))).toEqual(cells.split("|")));

  it("is refused with the flag that settles it", async () => {
    await expect(column(["01/02/2026"])).rejects.toThrow(/line 2: .*2026-02-01 or 2026-01-02.*--dates day-first/);
    expect(await column(["01/02/2026"], { dates: "month-first" })).toEqual(["2026-01-02"]);
    expect(await column(["01/02/2026"], { dates: "keep" })).toEqual(["01/02/2026"]);
    await expect(column(["13/02/2026", "02/14/2026"])).rejects.toThrow("line 3: 02/14/2026");
    await expect(column(["13/02/2026", "30/02/2026"])).rejects.toThrow("line 3: 30/02/2026");
    await expect(column(["46082"], {}, "Due date")).rejects.toThrow("--dates serial");
    expect(await column(["46082"], { dates: "serial" }, "Due date")).toEqual(["2026-03-01"]);
    await expect(column(["$1,120"])).rejects.toThrow("--decimal");
  });

  it("keeps its digits for a decimal", async () =>
    expect(await column(["1.200,50", "(3,00)", ""], { decimalColumns: ["v"] })).toEqual(["1200.50", "-3.00", null]));
});

describe("a row", () => {
  const TABLE = "date,payee,amount,memo\n2026-01-05,Ann,$100.50,rent\n2026-01-06,Bo,$300.25,fee\n";

  it.each([
    "Transactions Total,,$400.75,",
    ",Total for January,$999.00,",
    ",,$400.75,",
    "Yhteensä,,$400.75,",
    "2026-01-31,Closing balance,$12.00,",
    "2026-01-31,Closing balance on 2026-01-31,$12.00,",
    "2026-01-31,Kontostand am 31.01.2026,$12.00,",
    "2026-01-31,Schlusssaldo,$12.00,",
    "2026-01-31,Saldovortrag,$12.00,",
    "End of report,,,",
    "Prices exclude VAT, see the terms",
    "Generated on,2026-02-01,,",
    "Rows:,2,,",
    "Subtotal,,$400.75,\n\nThank you,,,",
  ])("%j is never data in silence", async (extra) => {
    await expect(read(TABLE + extra)).rejects.toThrow(/line 4: .*--extra-rows/);
    expect(await read(TABLE + extra, { extraRows: "skip" })).toEqual(await read(TABLE));
  });

  it.each([
    `${TABLE}2026-01-07,Total Energies,$400.75,`,
    `${TABLE}2026-01-07,Total,$5.00,fuel`,
    `${TABLE}2026-01-07,Kontostand per SMS,$0.09,fee`,
    `${TABLE},Cy,$5.00,`,
    `${TABLE}pending,Cy,$5.00,tip`,
    "payee,amount,memo\nAnn,1,a\nBo,2,b\nTotal Wine,7,",
    "payee,amount\nAnn,10\nBo,20\nCy,30",
    "payee,amount\nAnn,10\nBo,20\nMary Ann Smith,",
    "id,payee,amount\n1,Ann,10\n2,Bo,20\nA7,Cy,30",
  ])("at the end of %j is data", async (table) => expect(await read(table, { extraRows: "skip" })).toHaveLength(3));

  it.each(["Shop A,12\nShop B,900", "Ann,$5\nBo,$7", "2026-01-05,Ann\n2026-01-06,Bo", "Ann,a@b.co\nBo,b@b.co"])(
    "at the start of %j is no header",
    async (table) => {
      await expect(read(table)).rejects.toThrow(/line 1: .*looks like data.*--columns/);
      expect(await read(table, { columns: ["a", "b"] })).toHaveLength(2);
    },
  );

  it("of names is replaced by the given ones, wherever it is printed", async () => {
    const header = "Saldo;Währung;Betrag;Währung\n";
    const table = `Umsätze\n${header}1.234,56;EUR;-12,50;USD\n${header}1.247,06;EUR;9,00;CHF`;
    await expect(read(table)).rejects.toThrow(/Two columns are named Währung.*--header-line 2 and --columns/);
    expect(await read(table, { headerLine: 2, columns: ["a", "b", "c", "d"] })).toEqual([
      { a: 1234.56, b: "EUR", c: -12.5, d: "USD" },
      { a: 1247.06, b: "EUR", c: 9, d: "CHF" },
    ]);
  });

  it.each(["region,2025,2026\nEU,1,2", "account,2026-01-31\nRent,900"])("at the start of %j is one", async (table) =>
    expect(await read(table)).toHaveLength(1),
  );
});

describe("a workbook", () => {
  const workbook = (sheets) => file(workbookOf(sheets), "t.xlsx");
  const number = (digits) => ["", `<v>${digits}</v>`];
  const ROWS = [
    ["Payments"],
    ["date", "zip", "amount", "fee"],
    [['s="1"', "<v>46082</v>"], "01234", number("1.125"), "1,50"],
    [['s="1"', "<v>46083.5</v>"], "90210", ["", "<f>C3*2</f><v>2.2500000000000004</v>"], "2,00"],
  ];
  const VALUES = [
    { date: "2026-03-01", zip: "01234", amount: 1.125, fee: 1.5 },
    { date: "2026-03-02T12:00:00", zip: "90210", amount: 2.25, fee: 2 },
  ];

  it("is read as a table, by a batch too", async () => {
    const path = workbook({ March: ROWS, Empty: [], About: [["Made by the bank."]] });
    expect(await readData(path)).toEqual(VALUES);
    const echo = agent({ signature: "(amount :decimal) -> :decimal", program: "(* 2 data/amount)" });
    const results = [];
    const onResult = ({ line, outcome }) => void results.push([line, outcome.value]);
    await (await startRuntime({ agents: { echo } })).batch("echo", readRows(path), { onResult });
    expect(results).toEqual([
      [3, "2.25"],
      [4, "4.5"],
    ]);
  });

  it("asks which sheet", async () => {
    const path = workbook({ Notes: [["a"]], March: ROWS });
    await expect(readData(path)).rejects.toThrow("Notes, March. Name one of them with --sheet");
    expect(await readData(path, { sheet: "March" })).toEqual(VALUES);
  });

  it("takes no error, and no formula without a value, for an empty cell", async () => {
    const sheet = (cell) =>
      workbook({
        S: [
          ["a", "b"],
          ["x", cell],
        ],
      });
    expect(await readData(sheet(['t="e"', "<f>1/0</f><v>#DIV/0!</v>"]))).toEqual([{ a: "x", b: "#DIV/0!" }]);
    await expect(readData(sheet(["", "<f>1+1</f><v></v>"]))).rejects.toThrow("The formula in B2 has no value");
  });
});
