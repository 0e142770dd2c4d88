"""`virgule` with a scripted model, and with faults that strike at an exact step.

Run it as a program. The variable RIG holds the keyword arguments of `rig`, as JSON.
"""

import itertools
import json
import os
import signal
import sys
import time
from pathlib import Path

from aiokafka import AIOKafkaProducer

from support.models import Chaos, GatedChaos, token_of

PROGRAM = [sys.executable, "-m", "support.rigged"]


def start(deployment, *options, **rigging):
    """A worker that skips no steps, unless `options` say otherwise."""
    if rigging.get("strike") in ("SIGKILL", "SIGSTOP"):  # the group need not wait 8 s to give it up
        shortest_ms = deployment.settings("broker", "1")["group.min.session.timeout.ms"]
        rigging["session_s"] = max(3, int(shortest_ms) // 1000)
    paths = filter(None, [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")])
    variables = {"RIG": json.dumps(rigging), "PYTHONPATH": os.pathsep.join(paths)}
    return deployment.start_worker("--overload-after", 3600, *options, program=PROGRAM, env=variables)


class Rigged(Chaos):
    """Its marks depend on every word in view, so a stream that lost its context would show it.

    It crashes on the word `kerplunk`, and fails for good after `doomsday`.
    """

    def __init__(self, window_s=0.0, gated=False):
        super().__init__()
        self.gate = GatedChaos.gate if gated else None
        self._window_s = window_s
        self._is_dead = False

    def score(self, windows):
        tokens = {token for window in windows for token in window.tokens}
        self._is_dead |= token_of("doomsday") in tokens
        if self._is_dead or token_of("kerplunk") in tokens:
            raise RuntimeError("the device is lost")
        time.sleep(0 if token_of("ok") in tokens else self._window_s * len(windows))  # not the trial word
        self.windows.clear()
        return super().score(windows)


def rig(
    window_s=0.0,
    strike=None,
    step=None,
    after=20,
    drop_every=None,
    stuck_s=None,
    session_s=None,
    gated=False,
):
    """Send ourselves the signal `strike` when `step` has been reached `after` times.

    The core is also made to crash on the word `kaboom`.
    """
    from virgule.cli.options import RestoreOptions
    from virgule.core import words as core_words
    from virgule.pipeline.stream_configs import StreamConfigs
    from virgule.worker import group_consumer, service
    from virgule.worker.inference import Inference
    from virgule.worker.service import Worker

    RestoreOptions.load = lambda self: StreamConfigs(self.profiles, lambda _: Rigged(window_s, gated))
    passes, lexeme_of = itertools.count(1), core_words.lexeme_of

    def rigged_lexeme(written, *arguments):
        if written == "kaboom":
            raise RuntimeError(f"cannot take {written}")
        return lexeme_of(written, *arguments)

    core_words.lexeme_of = rigged_lexeme

    def reach(name):
        if name == step and next(passes) == after:
            os.kill(os.getpid(), getattr(signal, strike))

    submit, send, commit = Inference.submit, AIOKafkaProducer.send_batch, AIOKafkaProducer.commit_transaction

    async def rigged_submit(self, engine, jobs):
        if jobs:
            reach("read")
            await submit(self, engine, jobs)
            reach("inferred")

    async def rigged_send(self, batch, topic, **options):
        delivery = await send(self, batch, topic, **options)
        if step == "checkpointed" and topic.endswith(".state"):
            await delivery
            reach("checkpointed")
        return delivery

    async def rigged_commit(self):
        reach("sent")
        await commit(self)
        reach("committed")

    if step:
        Inference.submit = rigged_submit
        AIOKafkaProducer.send_batch, AIOKafkaProducer.commit_transaction = rigged_send, rigged_commit
    if session_s:
        group_consumer._SESSION_TIMEOUT_S = session_s
    if stuck_s:
        service.STUCK_S = stuck_s
    if drop_every:
        deliver = Worker._deliver
        Worker._deliver = lambda self, number, records: deliver(
            self, number, [record for record in records if record.offset % drop_every]
        )


if __name__ == "__main__":
    from virgule.cli import main

    rig(**json.loads(os.environ.get("RIG", "{}")))
    main()
