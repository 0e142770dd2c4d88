"""Keeping each hypothesis within a Kafka record, even from a recogniser that never sends a final."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from virgule import limits
from virgule.core.clock import has_restarted, is_new_session
from virgule.messages import Hypothesis, Word

_KEPT_WORDS = limits.PENDING_WORDS + 100
"""How many of the words already sent a partial restates. Any before these are certain to be committed."""

_STEP_WORDS = 32
"""How many more it drops at a time. Without times, the core looks only so far for where it left off."""

_RECORD_WORDS = 900_000 // limits.WORD_BYTES


class _Partial(NamedTuple):
    words: int = 0
    time: float | None = None
    origin: datetime | None = None


def trimmed(hypotheses: Iterable[Hypothesis]) -> Iterator[Hypothesis]:
    """Drop the oldest words of a very long partial, and of its final, and cut a very long final in pieces."""
    partials: dict[str, _Partial] = {}
    for hypothesis in hypotheses:
        last = partials.pop(hypothesis.stream, _Partial())
        is_afresh = is_new_session(hypothesis.origin, last.origin) or has_restarted(
            hypothesis.time, last.time
        )
        sent = 0 if is_afresh else last.words
        yield from (_final if hypothesis.final else _partial)(hypothesis, sent)
        if not (hypothesis.final or hypothesis.break_ or hypothesis.close):
            time = last.time if hypothesis.time is None else hypothesis.time
            partials[hypothesis.stream] = _Partial(
                len(hypothesis.words) or sent, time, hypothesis.origin or last.origin
            )


def _partial(hypothesis: Hypothesis, sent: int) -> Iterator[Hypothesis]:
    words = hypothesis.words
    while len(words) > (step := max(sent, _KEPT_WORDS) + _STEP_WORDS):
        yield replace(hypothesis, words=_recent(words[:step], sent), break_=False, close=False)
        sent = step
    yield replace(hypothesis, words=_recent(words, sent))


def _final(hypothesis: Hypothesis, sent: int) -> Iterator[Hypothesis]:
    words = _recent(hypothesis.words, sent)
    while len(words) > _RECORD_WORDS:
        yield replace(hypothesis, words=words[:_RECORD_WORDS], break_=False, close=False)
        words = words[_RECORD_WORDS:]
    yield replace(hypothesis, words=words)


def _recent(words: Sequence[Word], sent: int) -> Sequence[Word]:
    return words[max(0, min(sent, len(words)) - _KEPT_WORDS) :]
