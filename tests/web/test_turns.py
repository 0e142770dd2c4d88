"""How long files and live streams share the model's batches."""

import asyncio
import sys
from itertools import count
from types import SimpleNamespace

from virgule.core.model import ScoreRequest
from virgule.web import turns as turns_module
from virgule.web.turns import ModelInTurns, Turns, standing_aside


class Echo:
    """Any value serves as a window, and is its own score."""

    def __init__(self):
        self.batches = []

    def score(self, windows):
        self.batches.append(windows)
        return windows


def test_a_batch_holds_one_turn_of_long_work_however_much_is_waiting_and_live_work_goes_between():
    model, results = Echo(), {}
    asked = {name: [f"{name} {number}" for number in range(100)] for name in ("file", "other", "socket")}

    def task(name, *requests):
        for windows in requests:
            results.setdefault(name, []).extend((yield ScoreRequest(model, windows)))

    async def run():
        turns = Turns(2)
        for_files = ModelInTurns(model, turns, asyncio.get_running_loop())
        results["file"], results["other"], *_ = await asyncio.gather(
            asyncio.to_thread(for_files.score, asked["file"]),
            asyncio.to_thread(for_files.score, asked["other"]),
            turns.run(task("socket", asked["socket"][:1], asked["socket"][1:98], asked["socket"][98:])),
            turns.run(task("live", *[["live"]] * 5)),
        )

    asyncio.run(run())

    assert results == asked | {"live": ["live"] * 5}
    short = {"live", "socket 0", "socket 98", "socket 99"}
    assert max(len(set(batch) - short) for batch in model.batches) == 2
    assert "live" not in model.batches[-1]


def test_a_long_file_waits_longer_between_its_slices_when_other_threads_are_busy(monkeypatch):
    def waits(others_s):
        slept, wall = [], count()
        clocks = {"monotonic": lambda: next(wall), "process_time": lambda: others_s * len(slept)}
        monkeypatch.setattr(turns_module, "time", SimpleNamespace(sleep=slept.append, **clocks))
        with standing_aside():
            sorted("file")
        assert sys.getprofile() is None
        return len(slept)

    assert 0 < waits(others_s=0) < waits(others_s=1)
