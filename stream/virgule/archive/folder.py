"""Restoring many files on all cores, with one output file for each recording."""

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

from virgule.archive.languages import with_languages
from virgule.archive.planning import FileTask, Input, Survey, survey
from virgule.archive.reading import FileReader
from virgule.archive.restoring import restore
from virgule.archive.writing import Output, save
from virgule.errors import ModelError, describe_os_error
from virgule.pipeline.engine import JobCrashed
from virgule.records import Rejection

if TYPE_CHECKING:
    from virgule.pipeline.stream_configs import StreamConfigs

_POLL_S = 0.2

OnWords = Callable[[int], object]


class TaskResult(NamedTuple):
    written: int
    rejections: list[Rejection]


@dataclass(frozen=True)
class Restoration:
    """All that a process needs to do any task. It loads the model when it first needs it."""

    reader: FileReader
    output: Output
    load: Callable[[], "StreamConfigs"]

    @cached_property
    def _configs(self) -> "StreamConfigs":
        return self.load()

    def do(self, task: FileTask, on_words: OnWords) -> TaskResult:
        items = self.reader.read(task.path)
        wanted = (item for item in items if isinstance(item, Rejection) or item.recording in task.targets)
        labelled = with_languages(
            task.path, self.reader.with_speakers(task.path, wanted), self.reader.profiles
        )
        with_pending = self.output.format == "updates"
        unwritten, rejections = dict(task.targets), []
        try:
            for result in restore(
                task.path, labelled, self._configs, with_pending=with_pending, on_words=on_words
            ):
                if isinstance(result, Rejection):
                    return TaskResult(len(task.targets) - len(unwritten), [result])
                save(unwritten[result.recording], self.output.pieces(result.recording.stream, result.updates))
                del unwritten[result.recording]
            for recording, target in list(unwritten.items()):  # an empty file says that it has been done
                save(target, self.output.pieces(recording.stream, ()))
                del unwritten[recording]
        except OSError as error:
            rejections.append(
                Rejection(None, f"cannot write its output: {describe_os_error(error)}", path=task.path)
            )
        except JobCrashed as error:
            rejections.append(
                Rejection(error.job.offset, f"a fault in Virgule: {error.__cause__!r}", path=task.path)
            )
        return TaskResult(len(task.targets) - len(unwritten), rejections)


def survey_all(inputs: Sequence[Input], work: Restoration, processes: int) -> Iterator[Survey]:
    paths = [source.path for source in inputs]
    if processes < 2:
        yield from (survey(path, work.reader) for path in paths)
        return
    with _pool(work, processes) as (pool, _):
        yield from pool.map(_survey, paths, chunksize=1 + len(paths) // (50 * processes))


def do_all(
    tasks: Sequence[FileTask], work: Restoration, processes: int, on_words: OnWords
) -> Iterator[TaskResult]:
    """Do the tasks in processes rather than threads, since a good part of the work is Python's."""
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


class _PoolSignals(NamedTuple):
    words: Any
    """A counter of the words done."""
    stop: Any
    """An event, set when the run is given up."""


@contextmanager
def _pool(work: Restoration, processes: int) -> Iterator[tuple[ProcessPoolExecutor, _PoolSignals]]:
    context = multiprocessing.get_context("spawn")  # a fork would copy the encoder's threads' locks
    shared = _PoolSignals(context.Value("q", 0), context.Event())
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

_work: Restoration
_shared: _PoolSignals


def _start(work: Restoration, shared: _PoolSignals) -> None:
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
    return survey(path, _work.reader)


def _do(task: FileTask) -> TaskResult:
    _count(0)
    return _work.do(task, _count)


def _count(words: int) -> None:
    if _shared.stop.is_set():
        raise KeyboardInterrupt
    with _shared.words.get_lock():
        _shared.words.value += words
