import { readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../../", import.meta.url));

const FENCE = /^( *)```(\w*)\n(.*?)^\1```$/gms;

/**
 * A block whose first line is a comment such as `// onceover.config.ts` or `;; crm.clj` is that file, and the page's
 * other blocks can use it. One with a line `// …` is a fragment. `=> x` in a comment is what a program prints or
 * gives, and `;; given {…}` is a Lisp program's input.
 */
function blocksOf(path, text) {
  return [...text.matchAll(FENCE)].map(({ 2: language, 3: code, index }) => ({
    where: `${path}:${text.slice(0, index).split("\n").length}`,
    language,
    code,
    file: /^(?:\/\/|;;|#) ([\w.-]+\.\w+)\n/.exec(code)?.[1],
    isFragment: /^\s*\/\/ …/m.test(code),
  }));
}

/** As GitHub makes them. */
const anchorOf = (heading) =>
  heading
    .toLowerCase()
    .replace(/[^\p{L}\p{N} _-]/gu, "")
    .replaceAll(" ", "-");

function read(path) {
  const text = readFileSync(ROOT + path, "utf8");
  const blocks = blocksOf(path, text);
  const prose = text.replace(FENCE, "");
  const shell = blocks.filter(({ language }) => ["sh", "text"].includes(language));
  return {
    path,
    blocks,
    anchors: [...prose.matchAll(/^#+ (.+)$/gm)].map(([, heading]) => anchorOf(heading)),
    links: [...prose.replace(/`[^`\n]*`/g, "").matchAll(/\]\(([^)\s]+)\)/g)].map(([, target]) => target),
    /** Whole command lines. */
    commands: shell.flatMap(({ language, code }) =>
      language === "sh" ? code.replaceAll("\\\n", "").split(/\n|&&/) : (code.match(/(?<=^\$ ).*/gm) ?? []),
    ),
    /** Code in the prose, where a command may lack its arguments. */
    mentions: [...prose.matchAll(/`([^`]+)`/g)].map(([, code]) => code.replaceAll("\n", " ")),
  };
}

const markdownIn = (folder) =>
  readdirSync(ROOT + folder)
    .filter((name) => name.endsWith(".md"))
    .map((name) => folder + name);

export const PAGES = [...markdownIn(""), ...markdownIn("docs/")].map(read);
