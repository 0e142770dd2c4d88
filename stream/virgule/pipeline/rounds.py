"""Taking many streams' steps in rounds, so that the gate, the encoder and NumPy each work on all at once."""

from collections.abc import Generator, Iterable

import numpy as np

from virgule.core.choices import Reading, Requests, label_set_of
from virgule.core.model import GateRequest, Model, ScoreRequest, Scores
from virgule.features.windows import padded_length

Task = Generator[ScoreRequest, list[Scores], None]
"""Work that needs only the encoder, which a driver may run on another thread."""

_Answer = tuple[Requests[None], Reading | None]


def in_rounds(steps: Iterable[Requests[None]]) -> Task:
    """Make one task of many streams' work. Each goes on until it needs the encoder.

    A CPU takes windows of one length at a time, and each call costs as much as a window. So only the
    commonest length is served, and its streams go on, to come back and fill up the other batches.
    """
    answers: list[_Answer] = [(step, None) for step in steps]
    waiting: dict[tuple[Model, int], list[tuple[Requests[None], ScoreRequest]]] = {}
    while answers or waiting:
        gated: dict[Model, list[tuple[Requests[None], GateRequest]]] = {}
        for step, reading in answers:
            try:
                request = step.send(reading)  # type: ignore[arg-type]
            except StopIteration:
                continue
            if isinstance(request, GateRequest):
                gated.setdefault(request.model, []).append((step, request))
            else:
                model, windows = request
                length = (
                    padded_length(len(windows[0].tokens))
                    if model.device == "cpu" and len(windows) == 1
                    else 0
                )
                waiting.setdefault((model, length), []).append((step, request))
        answers = [answer for model, asked in gated.items() for answer in _ask_gate(model, asked)]
        if waiting and not answers:
            fullest = max(waiting, key=lambda batch: len(waiting[batch]))
            answers = yield from _ask_encoder(fullest[0], waiting.pop(fullest))


def _ask_gate(model: Model, asked: list[tuple[Requests[None], GateRequest]]) -> list[_Answer]:
    assert model.gate
    scores = model.gate.score([request.window for _, request in asked])
    sizes = [(step, len(request.window.tokens) - request.window.first) for step, request in asked]
    return _share_out(model, scores, sizes, is_gated=True)


def _ask_encoder(
    model: Model, asked: list[tuple[Requests[None], ScoreRequest]]
) -> Generator[ScoreRequest, list[Scores], list[_Answer]]:
    scores = yield ScoreRequest(model, [window for _, request in asked for window in request.windows])
    sizes, rows = [], iter(scores)
    for step, request in asked:
        size = 0
        for _ in request.windows:
            if (own := next(rows)) is None:  # a driver's way to say which window the model crashed on
                step.throw(RuntimeError("the model gave no scores"))
            size += len(own)
        sizes.append((step, size))
    return _share_out(model, np.concatenate(scores), sizes, is_gated=False)


def _share_out(
    model: Model, scores: Scores, sizes: list[tuple[Requests[None], int]], *, is_gated: bool
) -> list[_Answer]:
    choices, answers, stop = label_set_of(model).choose(scores), list[_Answer](), 0
    for step, size in sizes:
        start, stop = stop, stop + size
        answers.append((step, Reading(scores[start:stop], choices[start:stop], is_gated)))
    return answers


def advance(task: Task, scores: list[Scores] | None) -> ScoreRequest | None:
    """Start a task, or give it the scores that it asked for. Return its next request, if it has one."""
    try:
        return next(task) if scores is None else task.send(scores)
    except StopIteration:
        return None


def finish(task: Task) -> None:
    """Run a task to its end, with the encoder on this thread."""
    request = advance(task, None)
    while request:
        request = advance(task, request.model.score(request.windows))
