import type { Builtin } from "../../builtin.ts";
import { aggregating } from "./aggregating.ts";
import { building } from "./building.ts";
import { functions } from "./functions.ts";
import { generating } from "./generating.ts";
import { maps } from "./maps.ts";
import { mutable } from "./mutable.ts";
import { polymorphism } from "./polymorphism.ts";
import { positions } from "./positions.ts";
import { predicates } from "./predicates.ts";
import { protocols } from "./protocols.ts";
import { reducing } from "./reducing.ts";
import { sets } from "./sets.ts";
import { slicing } from "./slicing.ts";
import { sorted } from "./sorted.ts";
import { sorting } from "./sorting.ts";
import { state } from "./state.ts";
import { transforming } from "./transforming.ts";
import { walking } from "./walking.ts";

export const collectionFamilies: Readonly<Record<string, readonly Builtin[]>> = {
  "Equality and kinds": predicates,
  "Building collections": building,
  Maps: maps,
  "Items by position": positions,
  "Transforming sequences": transforming,
  "Slicing sequences": slicing,
  "Generating sequences": generating,
  Reducing: reducing,
  "Sorting and aggregating": [...sorting, ...aggregating],
  Sets: sets,
  "Sorted collections": sorted,
  "Nested data": walking,
  Functions: functions,
  "Atoms and deferred values": state,
  "Transients and arrays": mutable,
  "Multimethods, protocols and metadata": [...polymorphism, ...protocols],
};
