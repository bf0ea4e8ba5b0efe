import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import { expect, it } from "vitest";

const table = readFileSync("docs/architecture.md", "utf8").split("## Source")[1].split("\n## ")[0];
/** From the bottom of the table's first column to its top, and from left to right. */
const layers = [...table.matchAll(/^\| ((?:`[\w-]+` ?)+)/gm)].reverse().flatMap(([, cell]) => cell.match(/[\w-]+/g));

const imports = readdirSync("src", { recursive: true })
  .filter((file) => /\.tsx?$/.test(file) && file.includes(sep))
  .flatMap((file) => {
    const source = readFileSync(join("src", file), "utf8").replace(/^(import|export) type [^;]*;/gm, "");
    return [...source.matchAll(/(?:from |import\()"([^"]+)"/g)].map(([, target]) => ({ file, target }));
  });

const folderOf = (path) => path.split(sep)[0];

it("gives every folder of the source its place", () => {
  expect(layers.toSorted()).toEqual(readdirSync("src").filter((name) => name !== "index.ts"));
});

it("imports only downwards", () => {
  const own = imports.filter(({ target }) => target.startsWith("."));
  const rank = (path) => layers.indexOf(path === "index.ts" ? "code-mode" : folderOf(path));
  expect(own.length).toBeGreaterThan(500);
  expect(own.filter(({ file, target }) => rank(join(dirname(file), target)) > rank(file))).toEqual([]);
});

it("keeps the language away from files, sockets and processes", () => {
  const isIo = ({ target }) => /^node:(fs|net|http|https|dns|dgram|child_process|worker_threads|os|vm)\b/.test(target);
  expect(imports.filter(({ file }) => folderOf(file) === "lisp").filter(isIo)).toEqual([]);
});
