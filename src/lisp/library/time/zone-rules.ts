import type * as Joda from "@js-joda/core";
import { Opaque, type Value } from "../../values/types.ts";
import { methodsOf } from "../java/methods.ts";
import { joda } from "./joda.ts";
import { guarded, isTemporal, Temporal, unwrap, wrap } from "./temporal.ts";

const HALF_YEAR_SECONDS = 183 * 86_400;
const SAMPLES = 12;

class ZoneRules extends Opaque {
  readonly typeName = "ZoneRules";
  readonly zone: Joda.ZoneId;

  constructor(zone: Joda.ZoneId) {
    super();
    this.zone = zone;
  }

  offsetAt(moment: Value): Joda.ZoneOffset {
    return guarded(() => this.zone.rules().offset(unwrap(moment) as Joda.Instant));
  }

  /**
   * The zone data has offsets, and not which are daylight saving. One is if it is ahead of an offset that the zone has
   * both in the months before and in the months after, which a change for good is not.
   */
  savedSeconds(moment: Value): number {
    const now = this.offsetAt(moment).totalSeconds();
    const lowest = (direction: number): number =>
      Math.min(
        ...Array.from({ length: SAMPLES }, (_, step) => {
          const seconds = (direction * (step + 1) * 2 * HALF_YEAR_SECONDS) / SAMPLES;
          return this.offsetAt(
            wrap(guarded(() => (unwrap(moment) as Joda.Instant).plusSeconds(seconds))),
          ).totalSeconds();
        }),
      );
    return Math.max(0, now - Math.max(lowest(-1), lowest(1)));
  }

  /** None for a local time that the clocks skip, and two for one that they repeat. */
  validOffsets(local: Value): Value[] {
    const time = unwrap(local) as Joda.LocalDateTime;
    return guarded(() => {
      const rules = this.zone.rules();
      const near = [-1, 1].map((days) => rules.offset(time.plusDays(days).toInstant(joda().ZoneOffset.UTC)));
      const different = near[0].equals(near[1]) ? [near[0]] : near;
      return different.filter((offset) => rules.offset(time.toInstant(offset)).equals(offset)).map((one) => wrap(one));
    });
  }

  toText(): string {
    return `ZoneRules[${this.zone}]`;
  }

  override toSource(): string {
    return `(.getRules (ZoneId/of "${this.zone}"))`;
  }
}

export const zoneRuleMethods = [
  methodsOf<Temporal>("a ZoneId", (value) => isTemporal(value, "ZoneId") || isTemporal(value, "ZoneOffset"), {
    getRules: [0, ({ inner }) => new ZoneRules(inner as Joda.ZoneId)],
  }),
  methodsOf<ZoneRules>("a zone's rules", (value) => value instanceof ZoneRules, {
    getOffset: [1, (rules, moment) => new Temporal(rules.offsetAt(moment))],
    getValidOffsets: [1, (rules, local) => rules.validOffsets(local)],
    isFixedOffset: [0, ({ zone }) => zone.rules().isFixedOffset()],
    isDaylightSavings: [1, (rules, moment) => rules.savedSeconds(moment) > 0],
    getDaylightSavings: [1, (rules, moment) => wrap(joda().Duration.ofSeconds(rules.savedSeconds(moment)))],
    getStandardOffset: [
      1,
      (rules, moment) =>
        wrap(joda().ZoneOffset.ofTotalSeconds(rules.offsetAt(moment).totalSeconds() - rules.savedSeconds(moment))),
    ],
  }),
];
