// Writes docs/functions.md from the declarations of the library's functions, macros and special forms.
import { writeFileSync } from "node:fs";
import { macrosByName } from "../dist/lisp/analyser/names.js";
import { specialForms } from "../dist/lisp/analyser/special-forms.js";
import { families } from "../dist/lisp/library/index.js";

const sections = Object.entries({ "Special forms": specialForms, Macros: [...macrosByName.values()], ...families });

const code = (text) => `\`${text.replaceAll("|", "\\|")}\``;
const prose = (text) => text.replace(/[\\|*_<[]/g, "\\$&");
const anchor = (heading) =>
  heading
    .toLowerCase()
    .replace(/[^\w -]/g, "")
    .replaceAll(" ", "-");

function row({ name, usage, doc, traits }) {
  const aliases = traits?.aliases?.length ? ` Also ${traits.aliases.map(code).join(", ")}.` : "";
  return `| ${code(name)} | ${usage ? code(usage) : "a value"} | ${prose(doc)}${aliases} |`;
}

const page = [
  "# Functions",
  "Everything a program can name. [The language](language.md) says how it differs from Clojure. `npm run docs:functions` writes this page from the declarations in `src/lisp`.",
  sections.map(([heading]) => `[${heading}](#${anchor(heading)})`).join(" · "),
  ...sections.flatMap(([heading, entries]) => [
    `## ${heading}`,
    ["| Name | Arguments | Gives |", "|---|---|---|", ...entries.map(row)].join("\n"),
  ]),
];
writeFileSync(new URL("../docs/functions.md", import.meta.url), `${page.join("\n\n")}\n`);
