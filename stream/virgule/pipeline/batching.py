"""Running streams' steps side by side, so that their windows share batches."""

from collections import defaultdict
from collections.abc import Iterable

from virgule.core.config import Model, Result, ScoreRequests, Scores
from virgule.features.windows import Window

Task = tuple[Model, ScoreRequests[None]]


def run_together(tasks: Iterable[Task]) -> None:
    """Go round by round: advance each task until it asks for scores, then score all that was asked."""
    answers: list[tuple[Task, list[Scores] | None]] = [(task, None) for task in tasks]
    while answers:
        asked: defaultdict[Model, list[tuple[Task, list[Window]]]] = defaultdict(list)
        for task, scores in answers:
            model, steps = task
            try:
                asked[model].append((task, next(steps) if scores is None else steps.send(scores)))
            except StopIteration:
                continue
        answers = []
        for model, requests in asked.items():
            rows = iter(model.score([window for _, windows in requests for window in windows]))
            answers += [(task, [next(rows) for _ in windows]) for task, windows in requests]


def run_alone(model: Model, step: ScoreRequests[Result]) -> Result:
    try:
        windows = next(step)
        while True:
            windows = step.send(model.score(windows))
    except StopIteration as done:
        result: Result = done.value
        return result
