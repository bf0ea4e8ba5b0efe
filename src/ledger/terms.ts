import { digest } from "../data/canonical.ts";

const TERM_CHARACTERS = 16;

/** What a text is indexed under: a hash, which is short and ASCII whatever the text is. */
export const termOf = (text: string): string => digest(text.trim().normalize().toLowerCase()).slice(0, TERM_CHARACTERS);

export const toolTerm = (tool: string): string => `t${digest(tool).slice(0, TERM_CHARACTERS)}`;

export const termIndex = (term: string): string => `term/${term}`;
