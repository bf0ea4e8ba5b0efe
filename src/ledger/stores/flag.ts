import { storeOpener } from "./open.ts";

/** As one word of a command that a person will paste into a shell. */
export const shellWord = (text: string): string =>
  /^[\w./:-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;

/** Lets a suggested command run in any folder. A server is left to the config, since it may need a password. */
export const storeFlag = (location: string): string =>
  storeOpener(location).folder === undefined ? "" : ` --store ${shellWord(location)}`;
