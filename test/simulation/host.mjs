/**
 * A runtime for one story, with a store, a clock and models of its own. It borrows the tools and the sandboxes of
 * `shared`, since starting a sandbox costs more than a hundred stories. The classes are taken from `shared` too, so that
 * any build of the library can be simulated.
 */
export class SimulatedHost {
  /** The event that has cut this host off from its store. */
  cut = undefined;

  constructor(shared, { library, store, clock, models, due, world, newSeed }) {
    const reach = () => {
      if (this.cut) throw new library.StoreError("The store cannot be reached.");
      return store;
    };
    const commit = async (change) => {
      reach();
      const [event] = due("commit");
      const committed = (!event || event.isApplied) && store.commit([change]);
      if (event) world.record({ kind: event.kind });
      this.cut = event;
      reach();
      const { now, applied } = await committed;
      return applied[0] ? now : undefined;
    };
    const like = (part, ...args) => new shared.host[part].constructor(...args);
    this.database = like("database", { location: "simulated", commit, query: async (read) => read(reach()) });
    // The backlog retries on the system's clock. Here it runs when an outage ends, and dies with a host that crashes.
    this.database.backlog.schedule = () => {};
    const own = {
      database: this.database,
      aliases: like("aliases", models, "main"),
      cancellation: like("cancellation"),
    };
    this.runtime = new shared.constructor({ host: { ...shared.host, ...own, clock, newSeed }, root: shared.root }, {});
  }

  async reconnect() {
    this.cut = undefined;
    await this.database.backlog.catchUp();
  }
}
