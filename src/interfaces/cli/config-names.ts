/** Looked for in the current folder, in this order. */
export const CONFIG_NAMES = ["ts", "mts", "mjs", "js"].map((extension) => `onceover.config.${extension}`);
