"""A recording's hypotheses as a live recogniser would have sent them."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from operator import itemgetter

from virgule.core.clock import has_restarted
from virgule.messages import Hypothesis

WORD_S = 0.35
"""Speaking pace, for words that have no times."""

HEARTBEAT_S = 0.25


def schedule(hypotheses: Iterable[Hypothesis], *, heartbeats: bool) -> Iterator[tuple[float, Hypothesis]]:
    """Pair each hypothesis with the second to send it at. All streams start together, and each is closed.

    `heartbeats` fills the silences of a recording that has none of its own.
    """
    streams = defaultdict(list)
    for hypothesis in hypotheses:
        streams[hypothesis.stream].append(hypothesis)
    return heapq.merge(*(_one_stream(own, heartbeats) for own in streams.values()), key=itemgetter(0))


def _one_stream(hypotheses: Sequence[Hypothesis], heartbeats: bool) -> Iterator[tuple[float, Hypothesis]]:
    now, clock, partial_words = 0.0, None, 0
    for hypothesis in hypotheses:
        ends = [word.end for word in hypothesis.words if word.end is not None]
        time = hypothesis.time if hypothesis.time is not None else max(ends, default=None)
        if time is None:
            now += WORD_S * max(0, len(hypothesis.words) - partial_words)
        elif clock is None or has_restarted(time, clock):
            clock = time
        else:
            while heartbeats and not partial_words and clock + HEARTBEAT_S < time:
                now, clock = now + HEARTBEAT_S, round(clock + HEARTBEAT_S, 3)
                yield now, replace(hypothesis, words=(), final=False, time=clock, break_=False, close=False)
            now, clock = now + max(0.0, time - clock), max(clock, time)
        if hypothesis.words or hypothesis.final:
            partial_words = 0 if hypothesis.final else len(hypothesis.words)
        yield now, hypothesis
    if not hypotheses[-1].close:
        yield now, Hypothesis(stream=hypotheses[-1].stream, close=True)
