"""Restoring many files on all cores, with one output file for each recording."""

import hashlib
import logging
import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version
from itertools import islice
from multiprocessing.sharedctypes import Synchronized
from multiprocessing.synchronize import Event
from pathlib import Path

from tqdm import tqdm

from virgule.archive.planning import FileTask, Input, Plan, Survey, Target, survey, unwritable
from virgule.archive.reading import FileReader
from virgule.archive.restoring import OnWords, restore
from virgule.archive.writing import Output
from virgule.errors import ModelError, VirguleError, describe_os_error
from virgule.model.bundle import locate
from virgule.model.manifest import Manifest
from virgule.pipeline.bundles import bundle_for
from virgule.pipeline.processor import JobCrashed
from virgule.pipeline.stream_configs import StreamConfigs
from virgule.records import Rejection
from virgule.storage import Outputs

_POLL_S = 0.2
_BYTES_FOR_A_POOL = 5_000_000
"""With less input than this, starting processes takes longer than reading it."""

TaskResult = tuple[int, list[Rejection]]
"""The number of files written, and what went wrong."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Restoration:
    """All that a process needs to do any task. It loads the model when it first needs it."""

    reader: FileReader
    output: Output
    outputs: Outputs
    load: Callable[[], StreamConfigs]

    @cached_property
    def _configs(self) -> StreamConfigs:
        return self.load()

    def do(self, task: FileTask, on_words: OnWords) -> TaskResult:
        items = self.reader.read(task.path, task.targets)
        results = restore(
            task.path, items, self._configs, with_pending=self.output.is_updates, on_words=on_words
        )
        unwritten, faults = dict(task.targets), list[Rejection]()

        def save(target: Target, pieces: Iterable[bytes]) -> int:
            try:
                target.path.parent.mkdir(parents=True, exist_ok=True)
                with self.outputs.writing(*target) as file:
                    file.writelines(pieces)
            except (OSError, VirguleError) as error:
                faults.append(unwritable(task.path, error))
                return 0
            return 1

        written = 0
        try:
            for result in results:
                if isinstance(result, Rejection):
                    return written, [*faults, result]
                recording, updates = result
                written += save(unwritten.pop(recording), self.output.pieces(recording.stream, updates))
            for recording, target in unwritten.items():  # an empty file says that it has been done
                written += save(target, self.output.pieces(recording.stream, ()))
        except OSError as error:
            faults.append(Rejection(None, describe_os_error(error), path=task.path))
        except JobCrashed as error:
            reason = f"a fault in Virgule: {error.__cause__!r}"
            faults.append(Rejection(error.job.offset, reason, path=task.path))
        return written, faults


def save_all(
    inputs: Sequence[Input], out_dir: Path, work: Restoration, configs: StreamConfigs, cores: int
) -> bool:
    """Write each recording to a file of its own, and return whether all went well.

    A pool's processes load their models by `work.load`, and this one uses `configs`.
    """
    size = sum(path.stat().st_size for path, _ in inputs if path.is_file())
    surveys = _survey_all(inputs, work, min(cores, len(inputs)) if size > _BYTES_FOR_A_POOL else 1)
    plan = Plan(out_dir, work.output.suffix, work.outputs, _digest(work, configs), cores)
    shown = tqdm(surveys, "Reading", len(inputs), False, unit="file", disable=None)
    plan.add(dict(zip(inputs, shown, strict=True)))
    for rejection in plan.rejections:
        tqdm.write(str(rejection), sys.stderr)

    # With fewer tasks than cores, or on a GPU, one process makes better use of the machine.
    is_on_cpu = all(model.device == "cpu" for model in configs.models.values())
    if not (is_on_cpu and 1 < cores <= len(plan.tasks)):
        work, cores = replace(work, load=lambda: configs), 1
    written, failed = 0, {rejection.path for rejection in plan.rejections}
    words = sum(task.words for task in plan.tasks)
    with tqdm(None, "Restoring", words, False, unit=" words", unit_scale=True, disable=None) as bar:
        for files, rejections in _do_all(plan.tasks, work, cores, bar.update):
            written += files
            for rejection in rejections:
                failed.add(rejection.path)
                bar.write(str(rejection), sys.stderr)
    summary = f"{written} written, {plan.up_to_date} up to date, {len(failed)} failed"
    if plan.kept:
        names = f"{plan.kept[0]}" + f" and {len(plan.kept) - 1} more" * (len(plan.kept) > 1)
        log.warning("kept %s, as edited or made by an earlier release; --force replaces such files", names)
        summary += f", {len(plan.kept)} kept"
    tqdm.write(summary, sys.stderr)
    return not failed


def _digest(work: Restoration, configs: StreamConfigs) -> str:
    """Sum up all but the input that can change an output, down to the weights of bundles not yet loaded."""
    options: list[object] = [version("virgule"), work.output, work.reader.encoding]
    options += configs.profiles.by_pattern
    for profile in configs.profiles.all():
        config, general = configs.of_profile(profile), bundle_for(profile.model, "")
        options += [
            config.stages_for(profile.settings.language).name,
            profile.format,
            profile.detects_language,
        ]
        if general not in configs.models:
            options.append(Manifest.read(locate(general)).sha256)
    side_files = pickle.dumps((work.reader.speakers, work.reader.segments), protocol=5)
    return hashlib.sha256(repr(options).encode() + side_files).hexdigest()


def _survey_all(inputs: Sequence[Input], work: Restoration, processes: int) -> Iterator[Survey]:
    paths = [source.path for source in inputs]
    if processes < 2:
        yield from (survey(path, work.reader) for path in paths)
        return
    with _pool(work, processes) as (pool, _):
        yield from pool.map(_survey, paths, chunksize=1 + len(paths) // (50 * processes))


def _do_all(
    tasks: Sequence[FileTask], work: Restoration, processes: int, on_words: OnWords
) -> Iterator[TaskResult]:
    """Do the tasks in processes rather than threads, since a good part of the work is Python's."""
    if processes < 2:
        yield from (work.do(task, on_words) for task in tasks)
        return
    with _pool(work, processes) as (pool, words_done):
        waiting, told = iter(tasks), 0
        running = {pool.submit(_do, task) for task in islice(waiting, 4 * processes)}
        while running:
            done, running = wait(running, _POLL_S, FIRST_COMPLETED)
            running |= {pool.submit(_do, task) for task in islice(waiting, len(done))}
            on_words((words := words_done.value) - told)
            told = words
            yield from (future.result() for future in done)


@contextmanager
def _pool(work: Restoration, processes: int) -> Iterator[tuple[ProcessPoolExecutor, "Synchronized[int]"]]:
    """Give a pool, and its count of the words done."""
    context = multiprocessing.get_context("spawn")  # a fork would copy the encoder's threads' locks
    words_done, given_up = context.Value("q", 0), context.Event()
    pool = ProcessPoolExecutor(processes, context, _start, (work, words_done, given_up))
    try:
        yield pool, words_done
    except BrokenProcessPool:
        raise ModelError(
            "a process was killed, perhaps for lack of memory; run again with fewer --threads to go on"
        ) from None
    finally:
        given_up.set()
        pool.shutdown(cancel_futures=True)


# The rest runs in the pool's processes.

_work: Restoration
_words_done: "Synchronized[int]"
_given_up: Event


def _start(work: Restoration, words_done: "Synchronized[int]", given_up: Event) -> None:
    global _work, _words_done, _given_up
    _work, _words_done, _given_up = work, words_done, given_up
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
    if _given_up.is_set():
        raise KeyboardInterrupt
    with _words_done.get_lock():
        _words_done.value += words
