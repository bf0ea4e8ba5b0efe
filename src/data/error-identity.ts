/**
 * Makes `instanceof` hold for this error whichever copy of the package threw it. A config file and the command that
 * loads it may each have a copy, and so may two bundles of one app.
 */
export function shareIdentity(kind: abstract new (...args: never[]) => Error, name: string): void {
  const mark = Symbol.for(`onceover.${name}`);
  Object.defineProperty(kind.prototype, mark, { value: true });
  Object.defineProperty(kind, Symbol.hasInstance, {
    value(this: unknown, value: unknown): boolean {
      // A subclass inherits this method, and must not claim its parent's instances.
      if (this !== kind) return Function.prototype[Symbol.hasInstance].call(this, value);
      return typeof value === "object" && value !== null && mark in value;
    },
  });
}
