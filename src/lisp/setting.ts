import type { Declared } from "./protocol.ts";
import type { ObjectType } from "./signatures/type.ts";

/** What a scope has besides its inputs. On the host and on the wire, `Preludes` is sources; in a sandbox it is code. */
export interface Setting<Preludes> {
  library?: Preludes | undefined;
  /** The namespaces of the library that its programs may name. Undefined means all. */
  visible?: readonly string[] | undefined;
  /** By the type of its inputs. */
  declared?: Declared | undefined;
  /** The type of its inputs, when some are functions. Those arrive as source. */
  functions?: ObjectType | undefined;
  /** The type of its inputs, when some hold decimals. Those arrive as digits. */
  decimals?: ObjectType | undefined;
}
