"""Many files to one output a recording, on all cores."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from virgule.archive.planning import Input, Survey, Task, survey
from virgule.archive.reading import Problem, Reading
from virgule.archive.restoring import restore
from virgule.archive.writing import Output, save
from virgule.errors import ModelError
from virgule.pipeline.engine import JobCrashed

if TYPE_CHECKING:
    from virgule.pipeline.stream_configs import StreamConfigs

_POLL_S = 0.2

OnWords = Callable[[int], object]


class Outcome(NamedTuple):
    written: int
    problems: list[Problem]


@dataclass(frozen=True)
class Work:
    """All that a process needs to do any task. It loads the model when it first needs it."""

    reading: Reading
    output: Output
    load: Callable[[], "StreamConfigs"]

    @cached_property
    def _setups(self) -> "StreamConfigs":
        return self.load()

    def do(self, task: Task, on_words: OnWords) -> Outcome:
        items = self.reading.read(task.path)
        wanted = (it for it in items if isinstance(it, Problem) or it.recording in task.targets)
        labelled = self.reading.with_speakers(task.path, wanted)
        with_pending = self.output.format == "updates"
        unwritten, problems = dict(task.targets), []
        try:
            for it in restore(
                task.path, labelled, self._setups, with_pending=with_pending, on_words=on_words
            ):
                if isinstance(it, Problem):
                    return Outcome(len(task.targets) - len(unwritten), [it])
                save(unwritten[it.recording], self.output.pieces(it.recording.stream, it.updates))
                del unwritten[it.recording]
            for recording, target in list(unwritten.items()):  # an empty file says that it has been done
                save(target, self.output.pieces(recording.stream, ()))
                del unwritten[recording]
        except OSError as error:
            problems.append(Problem(task.path, None, f"cannot write its output: {error}"))
        except JobCrashed as error:
            problems.append(Problem(task.path, error.job.offset, f"a fault in Virgule: {error.__cause__!r}"))
        return Outcome(len(task.targets) - len(unwritten), problems)


def survey_all(inputs: Sequence[Input], work: Work, processes: int) -> Iterator[Survey]:
    paths = [source.path for source in inputs]
    if processes < 2:
        yield from (survey(path, work.reading) for path in paths)
        return
    with _pool(work, processes) as (pool, _):
        yield from pool.map(_survey, paths, chunksize=1 + len(paths) // (50 * processes))


def do_all(tasks: Sequence[Task], work: Work, processes: int, on_words: OnWords) -> Iterator[Outcome]:
    """Processes rather than threads, since a good part of the work is Python's."""
    if processes < 2:
        yield from (work.do(task, on_words) for task in tasks)
        return
    with _pool(work, processes) as (pool, shared):
        waiting, told = iter(tasks), 0
        running = {pool.submit(_do, task) for task in islice(waiting, 4 * processes)}
        while running:
            done, running = wait(running, _POLL_S, FIRST_COMPLETED)
            running |= {pool.submit(_do, task) for task in islice(waiting, len(done))}
            on_words((words := shared.words.value) - told)
            told = words
            yield from (future.result() for future in done)


class _Shared(NamedTuple):
    words: Any
    """A counter of the words done."""
    stop: Any
    """An event, set when the run is given up."""


@contextmanager
def _pool(work: Work, processes: int) -> Iterator[tuple[ProcessPoolExecutor, _Shared]]:
    context = multiprocessing.get_context("spawn")  # a fork would copy the encoder's threads' locks
    shared = _Shared(context.Value("q", 0), context.Event())
    pool = ProcessPoolExecutor(processes, context, _start, (work, shared))
    try:
        yield pool, shared
    except BrokenProcessPool:
        raise ModelError(
            "a process was killed, perhaps for lack of memory; run again with fewer --threads to go on"
        ) from None
    finally:
        shared.stop.set()
        pool.shutdown(cancel_futures=True)


# The rest runs in the pool's processes.

_work: Work
_shared: _Shared


def _start(work: Work, shared: _Shared) -> None:
    global _work, _shared
    _work, _shared = work, shared
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent says when to stop
    logging.basicConfig(format="Warning: %(message)s", level=logging.WARNING)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _survey(path: Path) -> Survey:
    return survey(path, _work.reading)


def _do(task: Task) -> Outcome:
    _count(0)
    return _work.do(task, _count)


def _count(words: int) -> None:
    if _shared.stop.is_set():
        raise KeyboardInterrupt
    with _shared.words.get_lock():
        _shared.words.value += words
