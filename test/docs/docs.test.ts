import { existsSync, readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join, posix } from "node:path";
import { Command } from "commander";
import { transformSync } from "esbuild";
import { afterAll, describe, expect, it } from "vitest";
import { RUN_OPTIONS, RUNTIME_OPTIONS } from "../../src/api/options.ts";
import { DEFAULT_LIMITS } from "../../src/engine/limits.ts";
import { PAGES, ROOT } from "./pages.ts";
import { startProject } from "./project.ts";

const MOST_FRAGMENTS = 2;
const LANGUAGES = ["js", "ts", "clojure", "json", "yaml", "sh", "text", "mermaid", "sql"];

// Loaded by Node itself, since Vitest would transform every file of it again.
const built = createRequire(`${ROOT}dist/`);
const { createRuntime, tool, workflow } = built("./index.js");

const project = await startProject();
afterAll(project.stop);

const BLOCKS = PAGES.flatMap(({ blocks }) => {
  const files = Object.fromEntries(blocks.filter(({ file }) => file).map(({ file, code }) => [file, code]));
  return blocks.map((block) => ({ ...block, files }));
});
const written = (...languages) =>
  BLOCKS.filter(({ language, isFragment }) => languages.includes(language) && !isFragment);
const isConfig = ({ file }) => file?.startsWith("onceover.config.");
const byPlace = (blocks) => blocks.map((block) => [block.where, block]);

describe.concurrent("the code in the docs", () => {
  it.for(byPlace(written("js", "ts").filter((block) => !isConfig(block))))(
    "%s runs, and prints what its comments say",
    async ([where, { code, language, files }], { expect }) => {
      const main = transformSync(code, { loader: language }).code;
      const ran = await project.node(project.folder(where, { ...files, "main.js": main }), "main.js");
      expect(ran.code, ran.stderr).toBe(0);
      let rest = ran.stdout.replace(/\s+/g, " ");
      for (const [, said] of code.matchAll(/\/\/ => (.*)/g)) {
        expect(rest).toContain(said);
        rest = rest.slice(rest.indexOf(said) + said.length);
      }
    },
  );

  it.for(byPlace(BLOCKS.filter(isConfig)))(
    "%s loads as a config",
    async ([where, { code, file, files }], { expect }) => {
      const folder = project.folder(where, { ...files, [file]: code });
      const ran = await project.node(folder, `${ROOT}dist/cli/main.js`, "eval", "(+ 1 2)");
      expect([ran.code, ran.stdout], ran.stderr).toEqual([0, "3\n"]);
    },
  );

  it("has TypeScript that passes a strict check against the package's declarations", async ({ expect }) => {
    const files = Object.fromEntries(written("ts").map(({ where, code }) => [`${where.replace(/\W/g, "-")}.ts`, code]));
    const compilerOptions = { strict: true, noEmit: true, skipLibCheck: true, module: "nodenext", types: ["node"] };
    const folder = project.folder("types", { ...files, "tsconfig.json": JSON.stringify({ compilerOptions }) });
    const { code, stdout } = await project.node(folder, `${ROOT}node_modules/typescript/bin/tsc`);
    expect([code, stdout]).toEqual([0, ""]);
  });
});

describe("the Lisp in the docs", () => {
  const get_user = tool({
    signature: "(id :string) -> {name :string}",
    effect: "read",
    run: ({ id }) => ({ name: id }),
  });
  const main = ({ system }) => (system.includes("PTC-Lisp") ? '(return {:summary "…"})' : '{"urgent": true}');

  it.each(byPlace(written("clojure")))("%s runs, and gives what its comment says", async (where, { code, file }) => {
    const isPrelude = file !== undefined;
    const runtime = await createRuntime({
      store: project.folder(where, {}),
      tools: { get_user },
      models: { small: main },
      preludes: isPrelude ? [{ source: code }] : [],
    });
    try {
      if (isPrelude) return expect((await runtime.eval("(all-ns)")).value).toContain(/\(ns (\S+)/.exec(code)[1]);
      const [, input = "{}"] = /;; given (.*)/.exec(code) ?? [];
      const outcome = await runtime.runOutcome(workflow(code), JSON.parse(input));
      expect(outcome).toMatchObject({ status: "returned" });
      const [, said] = /;; => (.*)/s.exec(code) ?? [];
      if (said) expect(outcome.value).toEqual((await runtime.eval(`'${said.replaceAll(";;", "")}`)).value);
    } finally {
      await runtime.close();
    }
  });
});

describe("the commands in the docs", () => {
  const NAMES = readdirSync(`${ROOT}src/interfaces/cli/commands`).map((file) => file.replace(".ts", ""));

  /** Parses a command line with the real definitions, and does nothing. */
  async function faultOf(line) {
    const words = line.replace(/\s[#|>].*/, "").match(/'[^']*'|"[^"]*"|\S+/g);
    const [, ...args] = words.slice(words.indexOf("onceover")).map((word) => word.replace(/^(['"])(.*)\1$/, "$2"));
    const program = new Command().option("--config <file>").option("--store <location>").exitOverride();
    program.configureOutput({ writeOut() {}, writeErr() {} });
    for (const name of NAMES) {
      const command = program.command(name);
      built(`./interfaces/cli/commands/${name}.js`).default(command);
      for (const leaf of command.commands.length > 0 ? command.commands : [command]) leaf.action(() => {});
    }
    return program.parseAsync(args, { from: "user" }).then(
      () => undefined,
      (error) => (error.exitCode === 0 ? undefined : error),
    );
  }

  it("are ones that the command line accepts", async () => {
    const isOurs = (line) => /^\s*(npx )?onceover [a-z-]/.test(line);
    const faults = [];
    for (const { path, commands, mentions } of PAGES)
      for (const line of [...commands, ...mentions].filter(isOurs)) {
        const fault = await faultOf(line);
        if (fault && (commands.includes(line) || /unknown/.test(fault.code))) faults.push(`${path}: ${line}: ${fault}`);
      }
    expect(faults).toEqual([]);
    expect(await faultOf("onceover plans list --colour")).toMatchObject({ code: "commander.unknownOption" });
  });

  it("name npm scripts and files that exist", () => {
    const { scripts } = JSON.parse(readFileSync(`${ROOT}package.json`, "utf8"));
    const text = PAGES.flatMap(({ commands, mentions }) => [...commands, ...mentions]).join("\n");
    const named = (pattern) => [...text.matchAll(pattern)].map(([, name]) => name);
    expect(named(/npm run (?:-s )?([\w:-]+)/g).filter((name) => !scripts[name])).toEqual([]);
    const paths = named(/(?<![\w/-])((?:src|test|examples|scripts|bench|deploy)\/[\w./-]*\w)/g);
    expect(paths.filter((path) => !existsSync(ROOT + path))).toEqual([]);
  });
});

describe("the pages", () => {
  it("label every block but diagrams, hold valid JSON, and have few fragments", () => {
    const isKnown = ({ language, code }) => LANGUAGES.includes(language) || /[─│]/.test(code);
    expect(BLOCKS.filter((block) => !isKnown(block)).map(({ where }) => where)).toEqual([]);
    for (const { code, where } of written("json")) expect(() => JSON.parse(code), where).not.toThrow();
    expect(BLOCKS.filter(({ isFragment }) => isFragment).length).toBeLessThanOrEqual(MOST_FRAGMENTS);
  });

  it("link only to files and headings that exist", () => {
    const broken = PAGES.flatMap(({ path, links }) =>
      links
        .filter((link) => !link.startsWith("https://"))
        .filter((link) => {
          const [file, anchor] = link.split("#");
          const target = file ? posix.join(posix.dirname(path), file) : path;
          if (!anchor) return !existsSync(join(ROOT, target));
          return !PAGES.find((page) => page.path === target)?.anchors.includes(anchor);
        })
        .map((link) => `${path}: ${link}`),
    );
    expect(broken).toEqual([]);
  });

  it("name every option of a runtime and of a run, and every limit", () => {
    const { mentions } = PAGES.find(({ path }) => path === "docs/runtime.md");
    const names = [...RUNTIME_OPTIONS, ...RUN_OPTIONS, ...Object.keys(DEFAULT_LIMITS)];
    expect(names.filter((name) => !mentions.includes(name))).toEqual([]);
  });
});
