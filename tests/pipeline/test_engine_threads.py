import asyncio
import threading

import pytest

from support.commands import PATIENCE_S
from support.messages import config_of, final, job_of
from support.models import Chaos, token_of
from virgule import Hypothesis
from virgule.errors import ModelError
from virgule.pipeline import engine_threads
from virgule.pipeline.engine_threads import EngineThreads
from virgule.pipeline.processor import JobCrashed, Processor


class Held(Chaos):
    """It scores nothing until it is released, and fails on the word `doomsday`."""

    def __init__(self):
        super().__init__()
        self.entered, self.released = threading.Event(), threading.Event()
        self.batch_sizes = []

    def score(self, windows):
        self.batch_sizes.append(len(windows))
        self.entered.set()
        assert self.released.wait(PATIENCE_S)
        if any(token_of("doomsday") in window.tokens for window in windows):
            raise ModelError("the device is lost")
        return super().score(windows)


def engine_with(model):
    config = config_of(
        model,
    )
    return Processor(lambda _: config)


async def restored(threads, model, text):
    job = job_of(final(text, close=True), 0)
    await threads.submit(engine_with(model), [job])
    return job.updates


def alone(text):
    return engine_with(Chaos()).run([job_of(final(text, close=True), 0)])


async def heartbeat(threads, model):
    engine = engine_with(model)
    await threads.submit(engine, [job_of(Hypothesis(final=False, time=1.0), 0)])
    return engine


def test_jobs_that_need_no_scores_do_not_wait_for_the_model():
    async def run():
        slow = asyncio.create_task(restored(threads, model, "good evening"))
        await asyncio.to_thread(model.entered.wait, PATIENCE_S)
        assert list((await heartbeat(threads, model)).streams) == ["default"]
        assert not slow.done()
        model.released.set()
        return await slow

    threads, model = EngineThreads(), Held()
    assert asyncio.run(run()) == alone("good evening")


def test_what_is_asked_while_the_model_is_busy_becomes_one_batch():
    async def run():
        tasks = []
        for text in texts:
            tasks.append(asyncio.create_task(restored(threads, model, text)))
            await asyncio.to_thread(model.entered.wait, PATIENCE_S)
            await heartbeat(threads, model)
        await heartbeat(threads, model)  # by now the last request has reached the model's queue
        model.released.set()
        return await asyncio.gather(*tasks)

    threads, model = EngineThreads(), Held()
    texts = ["good evening", "snow has closed roads", "more on that later", "now the sport"]
    assert asyncio.run(run()) == list(map(alone, texts))
    assert model.batch_sizes == [1, 3]


@pytest.mark.parametrize(("brief_s", "second"), [(0, "virgule-scores_0"), (PATIENCE_S, "virgule-steps_0")])
def test_a_batch_that_is_known_to_be_brief_is_not_handed_over(monkeypatch, brief_s, second):
    class Watched(Chaos):
        def score(self, windows):
            names.append(threading.current_thread().name)
            return super().score(windows)

    monkeypatch.setattr(engine_threads, "_BRIEF_S", brief_s)
    threads, model, names = EngineThreads(), Watched(), []
    for text in ("good evening", "now the sport"):
        assert asyncio.run(restored(threads, model, text)) == alone(text)
        threads._scoring.result()

    assert (names[0], names[-1]) == ("virgule-scores_0", second)


def test_a_crash_or_a_lost_model_reaches_only_the_callers_that_it_concerns():
    class Wordless(Chaos):
        def tokens(self, spoken):
            raise RuntimeError("a fault in the core")

    async def run():
        jobs = [(Wordless(), "good evening"), (lost, "it is doomsday"), (Chaos(), "now the sport")]
        return await asyncio.gather(*(restored(threads, *job) for job in jobs), return_exceptions=True)

    threads, lost = EngineThreads(), Held()
    lost.released.set()
    crash, failure, updates = asyncio.run(run())

    assert (type(crash), type(failure)) == (JobCrashed, ModelError)
    assert updates == alone("now the sport")
