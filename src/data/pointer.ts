import { ownValue } from "./data.ts";

/** The keys along a JSON Pointer such as `#/a/b~1c`, once any percent-encoding has been undone. */
export const pointerSteps = (pointer: string): string[] =>
  pointer
    .split("/")
    .slice(1)
    .map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));

/** What a JSON Pointer names in `root`, or undefined. */
export const atPointer = (root: unknown, pointer: string): unknown =>
  pointerSteps(pointer).reduce<unknown>(
    (node, step) =>
      typeof node === "object" && node !== null ? ownValue(node as Record<string, unknown>, step) : undefined,
    root,
  );
