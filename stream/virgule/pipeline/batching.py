"""Running streams' steps side by side, so that their windows share batches."""

from collections import defaultdict
from collections.abc import Iterable

from virgule.core.config import Model, Result, ScoreRequest, ScoreRequests, Scores
from virgule.features.windows import Window

Task = ScoreRequests[None]


def merged(tasks: Iterable[Task]) -> Task:
    """Make one task of many. It advances each until it asks for scores, then asks for all of them at once."""
    answers: list[tuple[Task, list[Scores] | None]] = [(task, None) for task in tasks]
    while answers:
        asked: defaultdict[Model, list[tuple[Task, list[Window]]]] = defaultdict(list)
        for task, scores in answers:
            if request := advance(task, scores):
                asked[request.model].append((task, request.windows))
        answers = []
        for model, requests in asked.items():
            rows = iter((yield ScoreRequest(model, [window for _, own in requests for window in own])))
            answers += [(task, [next(rows) for _ in windows]) for task, windows in requests]


def advance(task: Task, scores: list[Scores] | None) -> ScoreRequest | None:
    """Start a task, or give it the scores that it asked for. Return its next request, if it has one."""
    try:
        return next(task) if scores is None else task.send(scores)
    except StopIteration:
        return None


def run_alone(step: ScoreRequests[Result]) -> Result:
    try:
        model, windows = next(step)
        while True:
            model, windows = step.send(model.score(windows))
    except StopIteration as done:
        result: Result = done.value
        return result
