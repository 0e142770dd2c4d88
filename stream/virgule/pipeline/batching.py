"""Running streams' steps side by side, so that their windows share batches."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from virgule.core.config import Model, Result, ScoreRequests, Scores
from virgule.features.windows import Window

Task = ScoreRequests[None]
Scorer = Callable[[Model, Sequence[Window]], Sequence[Scores]]


def run_together(tasks: Iterable[Task], score: Scorer = lambda model, windows: model.score(windows)) -> None:
    """Go round by round: advance each task until it asks for scores, then score all that was asked."""
    answers: list[tuple[Task, list[Scores] | None]] = [(task, None) for task in tasks]
    while answers:
        asked: defaultdict[Model, list[tuple[Task, list[Window]]]] = defaultdict(list)
        for task, scores in answers:
            try:
                model, windows = next(task) if scores is None else task.send(scores)
            except StopIteration:
                continue
            asked[model].append((task, windows))
        answers = []
        for model, requests in asked.items():
            rows = iter(score(model, [window for _, windows in requests for window in windows]))
            answers += [(task, [next(rows) for _ in windows]) for task, windows in requests]


def run_alone(step: ScoreRequests[Result]) -> Result:
    try:
        model, windows = next(step)
        while True:
            model, windows = step.send(model.score(windows))
    except StopIteration as done:
        result: Result = done.value
        return result


class SharedBatches:
    """Runs tasks on a thread of its own. Whatever is handed in while it is busy becomes its next batch."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "virgule-engine")
        self._waiting: deque[tuple[list[Task], Future[None]]] = deque()

    async def run(self, tasks: Iterable[Task]) -> None:
        """Return once the tasks are done. It raises what they raised, or what the model did."""
        done = Future[None]()
        done.set_running_or_notify_cancel()  # a caller that is cancelled leaves its tasks to finish
        self._waiting.append((list(tasks), done))
        try:
            await asyncio.sleep(0)  # let the other callers that have just woken join in
        finally:
            self._thread.submit(self._run_waiting)
        await asyncio.wrap_future(done)

    def _run_waiting(self) -> None:
        requests = [self._waiting.popleft() for _ in range(len(self._waiting))]
        errors: dict[Future[None], Exception] = {}

        def guarded(task: Task, done: Future[None]) -> Task:
            try:
                yield from task
            except Exception as error:  # one caller's crash must not spoil the others' part of the batch
                errors[done] = error

        try:
            run_together(guarded(task, done) for tasks, done in requests for task in tasks)
        except Exception as error:
            errors = {done: error for _, done in requests}
        for _, done in requests:
            if done in errors:
                done.set_exception(errors[done])
            else:
                done.set_result(None)
