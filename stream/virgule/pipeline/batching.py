"""Running streams' steps side by side, so that their windows share batches."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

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
