// What an application's bundler is given in place of the library, by the `module` condition of package.json. The
// library forks its own files and loads a native addon, so no bundle could hold it. This loads the installed package
// when the bundle runs, in a way that a bundler does not follow. The build adds the library's exports.

const { createRequire } = process.getBuiltinModule("node:module");

/** Where the bundle is, as each kind of output has it. Some bundlers fix both at build time, so the main script is last. */
const places = (): (string | undefined)[] => [
  typeof __filename === "string" ? __filename : undefined,
  import.meta.url,
  process.argv[1],
];

function loaderAt(place: string | undefined): NodeJS.Require | undefined {
  try {
    return createRequire(createRequire(place as string).resolve("onceover/package.json"));
  } catch {
    return undefined;
  }
}

export function installed(): unknown {
  for (const place of places()) {
    const load = loaderAt(place);
    if (load) return load("./dist/index.js");
  }
  throw new Error(
    "Onceover cannot run from a bundle alone, since it needs its own files. Run `npm install onceover` where the bundle " +
      'is deployed. For a standalone Next.js build, set serverExternalPackages: ["onceover"].',
  );
}
