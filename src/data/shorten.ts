/** The start of a long text, and an ellipsis. It never leaves half of a character. */
export const shortened = (text: string, most: number): string =>
  text.length > most ? `${text.slice(0, most).toWellFormed()}…` : text;
