"""The bulletin as a live recogniser might report it. Its story and its timing are made up.

In bulletin.txt, `/` is a short pause and `//` a long one, and `whales>wales` is a word that is first
misheard and then revised.
"""

from collections.abc import Iterator
from pathlib import Path

from virgule.features.timing import expected_length_s
from virgule.messages import Hypothesis, Word

SCRIPT = Path(__file__).with_name("script.txt")
"""What the newsroom typed. The presenter gives a newer number of schools, and ad-libs the forecast."""

_PAUSES_S = {"/": 0.2, "//": 0.65}


def bulletin(stream: str) -> Iterator[Hypothesis]:
    """A partial after each word, and a final at each long pause."""
    clock, segment = 0.0, list[Word]()
    for token in SCRIPT.with_name("bulletin.txt").read_text(encoding="utf-8").split():
        if token in _PAUSES_S:
            final = token == "//"
            yield Hypothesis(segment, final=final, time=round(clock + 0.1, 2), stream=stream, language="en")
            clock, segment = round(clock + _PAUSES_S[token], 2), [] if final else segment
            continue
        first, _, revised = token.partition(">")
        start, clock = clock, round(clock + expected_length_s(first), 2)
        heard = [*segment, Word(first, start, clock)]
        yield Hypothesis(heard, final=False, time=clock, stream=stream, language="en")
        segment = [*segment, Word(revised or first, start, clock)]
    yield Hypothesis(time=clock, stream=stream, close=True)
