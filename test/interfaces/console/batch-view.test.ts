import { expect, onTestFinished, test, vi } from "vitest";
import { Scoreboard } from "../../../src/cluster/batches/scoreboard.ts";
import { usingDatabase } from "../../../src/interfaces/cli/store.ts";
import { batchView } from "../../../src/interfaces/console/batch-view.ts";
import { scratchFolder } from "../../support/runtime.ts";

test("a batch that has stopped moving has no rate and no time left, and its paused rows are not done", () =>
  usingDatabase(scratchFolder(), async (database) => {
    vi.useFakeTimers({ toFake: ["setInterval", "clearInterval", "performance"] });
    onTestFinished(() => vi.useRealTimers());
    const board = new Scoreboard(database, { name: "b", agent: "a", total: 100 }, undefined);
    await board.open();
    for (let line = 0; line < 20; line++) board.count({ line, status: "returned" });
    vi.advanceTimersByTime(2000);
    expect(batchView(board.progress)).toMatchObject({ state: "running", rowsPerSecond: 10, secondsLeft: 8 });
    expect(batchView(board.progress, false)).toMatchObject({ state: "idle", secondsLeft: undefined });
    vi.advanceTimersByTime(11_000);
    expect(board.progress).toMatchObject({ rowsPerSecond: 0, secondsLeft: undefined });
    board.count({ line: 20, status: "paused" });
    expect(batchView(await board.close("paused"))).toMatchObject({ state: "paused", done: 20 });
  }));
