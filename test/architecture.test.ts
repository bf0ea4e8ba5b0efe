import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import { expect, it } from "vitest";

const table = readFileSync("docs/architecture.md", "utf8").split("## Source")[1].split("\n## ")[0];
/** From the bottom of the table to its top. */
const layers = [...table.matchAll(/^\| `(\w+)\/`/gm)].map(([, folder]) => folder).reverse();

/** Imports of types count like any other. */
const imports = readdirSync("src", { recursive: true })
  .filter((file) => /\.tsx?$/.test(file))
  .flatMap((file) =>
    [...readFileSync(join("src", file), "utf8").matchAll(/(?:from |import\()"([^"]+)"/g)].map(([, target]) => ({
      file,
      target,
    })),
  );
const own = imports
  .filter(({ target }) => /^\..*\.tsx?$/.test(target))
  .map(({ file, target }) => ({ file, target: join(dirname(file), target) }));

const folderOf = (path) => path.split(sep)[0];

it("gives every folder of the source its place", () => {
  expect(layers.toSorted()).toEqual(readdirSync("src").filter((name) => !name.endsWith(".ts")));
});

it("imports only downwards", () => {
  const rank = (path) => (path === "index.ts" ? layers.length : layers.indexOf(folderOf(path)));
  expect(own.length).toBeGreaterThan(2000);
  // A config file is given the library that the command line itself is part of.
  const upwards = own.filter(({ file, target }) => rank(target) > rank(file) && !file.startsWith("interfaces"));
  expect(upwards).toEqual([]);
});

it("has no circle of imports", () => {
  const circles = [];
  const finished = new Set();
  const visit = (file, path) => {
    if (path.includes(file)) circles.push([...path.slice(path.indexOf(file)), file].join(" → "));
    else if (!finished.has(file)) {
      for (const { target } of own.filter((one) => one.file === file)) visit(target, [...path, file]);
      finished.add(file);
    }
  };
  for (const { file } of own) visit(file, []);
  expect(circles).toEqual([]);
});

it("keeps the language and plain data away from files, sockets and processes", () => {
  const isIo = ({ target }) => /^node:(fs|net|http|https|dns|dgram|child_process|worker_threads|os|vm)\b/.test(target);
  expect(imports.filter(({ file }) => ["lisp", "data"].includes(folderOf(file))).filter(isIo)).toEqual([]);
});
