import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { parseJson, toJson } from "../../src/data/json.ts";
import { readData, readRows } from "../../src/files/read.ts";
import { scratchFolder } from "../support/runtime.ts";

function file(name, content) {
  const path = join(scratchFolder(), name);
  writeFileSync(path, content);
  return path;
}

async function rowsOf(name, content, options) {
  const rows = [];
  for await (const row of readRows(file(name, content), options)) rows.push(row);
  return rows;
}

const column = async (cells, options, delimiter = ",") => {
  const text = [`k${delimiter}v`, ...cells.map((cell) => `x${delimiter}"${cell}"`)].join("\n");
  return (await readData(file("t.csv", text), options)).map(({ v }) => v);
};

describe("a table", () => {
  const ROWS = [
    { id: 9007199254740993n, name: "Zoë, Z", zip: "01234", sum: 1234.5 },
    { id: 2, name: "Bo", zip: "90210", sum: 0.25 },
  ];
  const COMMAS = 'id,name,zip,sum\n9007199254740993,"Zoë, Z",01234,1234.5\n2,Bo,90210,0.25\n';
  const SEMICOLONS = "id;name;zip;sum\n9007199254740993;Zoë, Z;01234;1.234,50\n2;Bo;90210;0,25\n";

  it.each([
    ["a clean file", "t.csv", COMMAS],
    ["a BOM, CRLF and capitals", "T.CSV", `\ufeff${COMMAS.replaceAll("\n", "\r\n")}`],
    ["bare carriage returns", "t.csv", `Title\n${COMMAS}`.replaceAll("\n", "\r")],
    ["semicolons", "t.csv", SEMICOLONS],
    ["a sep= line", "t.csv", `sep=;\r\n${SEMICOLONS}`],
    ["tabs", "t.Tsv", SEMICOLONS.replaceAll(";", "\t")],
    ["blank rows", "t.csv", `\n${COMMAS.replaceAll("\n", "\n,,,\n\n")}`],
    ["a title", "t.csv", `Orders, all shops\n${COMMAS}`],
    ["a padded title and note", "t.csv", `Orders;;;\nExported:;2026-01-01;;\n;;;\n${SEMICOLONS}`],
    ["empty columns", "t.csv", COMMAS.replace(/^(.+)$/gm, ",$1,,")],
    ["spaces around cells", "t.csv", SEMICOLONS.replaceAll(";", " ; ")],
    ["no extension", "export", COMMAS],
  ])("is the same with %s", async (_, name, content) => {
    expect(await readData(file(name, content))).toEqual(ROWS);
    expect((await rowsOf(name, content)).map(({ value }) => value)).toEqual(ROWS);
  });

  it.each([
    [
      ["1", "", "-2.50", "1e-7"],
      [1, null, -2.5, 1e-7],
    ],
    [
      ["1,234.50", "2,000"],
      [1234.5, 2000],
    ],
    [
      ["TRUE", "false", ""],
      [true, false, null],
    ],
    [
      ["0.30000000000000004", "0.10000000000000001"],
      [0.30000000000000004, 0.1],
    ],
  ])("types %j", async (cells, values) => expect(await column(cells)).toEqual(values));

  it.each([
    [["12", "012"]],
    [["12", "n/a", ""]],
    [["+4930123"]],
    [["12E3"]],
    [["192.168.100.200"]],
    [["555 123 456"]],
    [["12345678901234567.89"]],
    [["1e+999"]],
    [["1.5", "2,5"]],
  ])("keeps %j as text", async (cells) => expect(await column(cells)).toEqual(cells));

  it("names an ambiguous number, and takes the option that settles it", async () => {
    await expect(column(["7", "1.234"], {}, ";")).rejects.toThrow(/line 3: 1.234 .* 1.234 or 1234.*--decimal/);
    await expect(column(["1,234"])).rejects.toThrow("could be 1234 or 1.234");
    expect(await column(["1.234"], { decimal: "comma" }, ";")).toEqual([1234]);
    expect(await column(["1.234"], { decimal: "point" }, ";")).toEqual([1.234]);
    expect(await column(["1.234"], { textColumns: ["v"] }, ";")).toEqual(["1.234"]);
    expect(await readData(file("t.csv", "a;b\n1.234;0,5"))).toEqual([{ a: 1234, b: 0.5 }]);
  });

  it("asks about a row of totals or units", async () => {
    const path = file("t.csv", "item,price\n,($)\na,1\nb,2\nTotal,3\n");
    await expect(readData(path)).rejects.toThrow(/line 2: .* looks like units.*--extra-rows/);
    await expect(readData(file("t.csv", "item,price\n,-\na,1\n"))).rejects.toThrow(/line 2: .* looks like units/);
    expect((await rowsOf("t.csv", "item,price\na,1\nTotal,1"))[1].error).toContain("looks like totals");
    expect((await readData(path, { extraRows: "skip" })).map(({ price }) => price)).toEqual([1, 2]);
    expect(await readData(path, { extraRows: "keep" })).toHaveLength(4);
  });

  it("keeps a 64-bit id that was saved with a point, as JSON does", async () => {
    expect(await column(["9007199254740993.0"])).toEqual([9007199254740993n]);
    expect(parseJson("[9007199254740993.0]")).toEqual([9007199254740993n]);
  });

  it("may have one column, or no rows", async () => {
    expect(await readData(file("t.csv", "price\n1,5\n2,5\n"))).toEqual([{ price: 1.5 }, { price: 2.5 }]);
    expect(await readData(file("t.csv", "a,b\n"))).toEqual([]);
    await expect(readData(file("t.csv", ""))).rejects.toThrow(/It is empty/);
  });

  it("gives each row its line, and a bad row its error", async () =>
    expect(await rowsOf("t.csv", 'Title\n\na,b\n1,"two\nlines"\n\n2,x,y\n3\n4,z')).toEqual([
      { line: 4, value: { a: 1, b: "two\nlines" } },
      { line: 7, error: expect.stringContaining('"y" is under none') },
      { line: 8, error: expect.stringContaining("has 1") },
      { line: 9, value: { a: 4, b: "z" } },
    ]));

  it("types a column by its last row too", async () => {
    const rows = await rowsOf("t.csv", `zip,town\n${"10001,Zoë\n".repeat(40_000)}01234,x\n`);
    expect([rows[0].value.zip, rows.at(-1)]).toEqual(["10001", { line: 40_002, value: { zip: "01234", town: "x" } }]);
  });

  it.each([
    ["10001;", "01234;", ["10001", "01234"]],
    ["1.234;", "2;0,5", [1234, 2]],
    [";x", "7;x", [null, 7]],
    ["true;", "maybe;", ["true", "maybe"]],
  ])("types many rows of %s by a last row of %s when it reads them all at once", async (usual, last, values) => {
    const rows = await readData(file("t.csv", `a;b\n${`${usual}\n`.repeat(40_000)}${last}`));
    expect([rows.length, rows[0].a, rows.at(-1).a]).toEqual([40_001, ...values]);
  });

  it("keeps __proto__ as a column", async () =>
    expect(toJson(await readData(file("t.csv", "__proto__,b\nx,1")))).toBe('[{"__proto__":"x","b":1}]'));
});

describe("JSON and text", () => {
  it("reads JSON, JSON Lines under either extension, and text", async () => {
    expect(await readData(file("a.JSON", '\ufeff{"id": 9007199254740993}'))).toEqual({ id: 9007199254740993n });
    for (const name of ["a.jsonl", "a.json", "a"])
      expect(await readData(file(name, '{"a":1}\r\n\r\n{"a":2}'))).toEqual([{ a: 1 }, { a: 2 }]);
    expect(await readData(file("a.txt", "a,b\r\n1,2\r\n"))).toBe("a,b\n1,2\n");
    expect(await readData(file("letter", "Dear Bo,\nWell, no.\nYes, sure."))).toMatch(/^Dear Bo/);
  });

  it("streams the items of an array, whatever their strings hold", async () => {
    const items = Array.from({ length: 5000 }, (_, n) => ({ n, text: '],"\\{é', list: [[n]] }));
    const rows = await rowsOf("a.json", `[\n${items.map((item) => JSON.stringify(item)).join(",\n")}\n]`);
    expect(rows).toEqual(items.map((value, index) => ({ line: index + 2, value })));
  });

  it("goes on past a bad line", async () =>
    expect(await rowsOf("a.jsonl", '{"a":1}\n{"a":\n\n3')).toEqual([
      { line: 1, value: { a: 1 } },
      { line: 2, error: expect.stringContaining("not valid JSON") },
      { line: 4, value: 3 },
    ]));

  it("parses keys the same with a big integer as without", () => {
    for (const id of ["1", "-9007199254740993"]) {
      const value = parseJson(`{"__proto__": {"x": 1}, "a": 1, "a": 2, "id": ${id}}`);
      expect(Object.getPrototypeOf(value)).toBe(Object.prototype);
      expect(toJson(value)).toBe(`{"__proto__":{"x":1},"a":2,"id":${id}}`);
    }
    const text = '["\\\\",12345678901234567,"a\\" 12345678901234567 ",0.12345678901234566]';
    expect(toJson(parseJson(text))).toBe(text);
    expect(() => parseJson("{12345678901234567: 1}")).toThrow(SyntaxError);
  });

  it("prints data that imitates a number or a hook as the data it is", () =>
    expect(toJson([{ isLosslessNumber: true, value: "1", toJSON: "x", toString: 1 }, 2n ** 64n])).toBe(
      '[{"isLosslessNumber":true,"value":"1","toJSON":"x","toString":1},18446744073709551616]',
    ));
});

it.each([
  ["t.csv", 'a,b\n1,2\n3,"x\n4,5\n', "line 3: A quote is opened and never closed"],
  ["t.csv", "a,b,a\n1,2,3", "Two columns are named a"],
  ["t.csv", "x,1.5\ny,2.5", "line 1: 1.5 looks like data"],
  ["t.csv", Buffer.from("a,b\nZoë,1", "latin1"), "--encoding"],
  ["t.json", '[\n{"a": 1},\n{"a": nope}]', "line 3: This is not valid JSON"],
  ["t.xls", "PK", "Save it as .xlsx"],
  ["t.xlsx", "PK", "cannot be read as an .xlsx workbook"],
])("says what is wrong with bad file %#", (name, content, message) =>
  expect(readData(file(name, content))).rejects.toThrow(message),
);

it("takes an encoding, and stops at the size limit", async () => {
  const path = file("t.csv", Buffer.from("a,b\nZoë,\x80", "latin1"));
  expect(await readData(path, { encoding: "windows-1252" })).toEqual([{ a: "Zoë", b: "€" }]);
  await expect(readData(path, { encoding: "windows-1252" }, 5)).rejects.toThrow("valueBytes");
});
