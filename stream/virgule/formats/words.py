"""Words are made here, from a recogniser's values or from texts, and given out as finals."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import accumulate, groupby, pairwise
from typing import Any

from rapidfuzz.distance import Levenshtein

from virgule import limits
from virgule.errors import InputError
from virgule.formats.clocks import Clock
from virgule.formats.fields import flag, number, plus, seconds
from virgule.formats.pacing import WORD_S
from virgule.messages import Hypothesis, Word
from virgule.text.words import split_token, spoken_form

TOKEN = re.compile(r"\[[^\[\]\n]{1,60}\]\S*|\S+")


@lru_cache(maxsize=1 << 13, typed=True)
def word_of(
    text: str,
    start: Any = None,
    end: Any = None,
    confidence: Any = None,
    speaker: Any = None,
    stable: Any = None,
    per_second: int = 1,
) -> Word:
    """Make a word of a recogniser's own values. Each partial restates the last one's, hence the cache."""
    times = seconds(start, per_second), seconds(end, per_second)
    return Word(text, *times, confidence=number(confidence), speaker=speaker, stable=flag(stable) or None)


def tokens(text: str) -> list[str]:
    """Split at white space, but not inside a tag such as `[door slams]`."""
    return [" ".join(token.split()) for token in TOKEN.findall(text)] if "[" in text else text.split()


def untimed(text: str, speaker: str | int | None = None) -> list[Word]:
    return spread(text, None, None, speaker)


def spread(text: str, start: float | None, end: float | None, speaker: str | int | None = None) -> list[Word]:
    """Split a text that is timed only as a whole, giving each word a share of the time by its length."""
    if len(text) > limits.TEXT_BYTES // 4 and len(text.encode(errors="replace")) > limits.TEXT_BYTES:
        raise InputError(f"a result's text is longer than the limit of {limits.TEXT_BYTES} bytes")
    written = tokens(text)
    if start is None or end is None or not written:
        return [word_of(token, start, None, None, speaker) for token in written]
    spans = _shares(written, start, end)
    return [Word(token, *span, speaker=speaker) for token, span in zip(written, spans, strict=True)]


def likely_end(text: str, start: float) -> float:
    """Return when a text that has only a start would end, at an ordinary pace."""
    return plus(start, WORD_S * len(text.split())) or start


def with_times_filled(words: Sequence[Word], start: float | None, end: float | None) -> list[Word]:
    """Give untimed words the time between their neighbours, or between one and their segment's edge."""
    runs = [list(run) for _, run in groupby(words, lambda word: word.start is None and word.end is None)]
    for at, run in enumerate(runs):
        since = runs[at - 1][-1].end if at else start
        until = runs[at + 1][0].start if at + 1 < len(runs) else end
        if run[0].start is None and run[0].end is None and since is not None and until is not None:
            shares = _shares([word.word for word in run], since if at else min(since, until), until)
            run[:] = (replace(word, start=a, end=b) for word, (a, b) in zip(run, shares, strict=True))
    return [word for run in runs for word in run]


def _shares(written: Sequence[str], start: float, end: float) -> Iterator[tuple[float, float]]:
    sums = list(accumulate((len(token) + 2 for token in written), initial=0))
    return pairwise(round(start + max(0.0, end - start) * part / sums[-1], 3) for part in sums)


def respelled(words: Sequence[Word], text: str) -> list[Word]:
    """Return the words of `text`, with the times of `words`, which may lack marks and spell numbers out."""
    written = tokens(text)
    if not written or written == [word.word for word in words]:
        return list(words)
    if not words:
        return untimed(text)
    result: list[Word] = []
    keys = ([_bare(word.word) for word in words], [_bare(token) for token in written])
    for is_same, group in groupby(Levenshtein.opcodes(*keys), lambda block: block.tag == "equal"):
        blocks = list(group)
        old = words[blocks[0].src_start : blocks[-1].src_end]
        new = written[blocks[0].dest_start : blocks[-1].dest_end]
        if is_same or len(old) == len(new):
            result += [replace(word, word=token) for word, token in zip(old, new, strict=True)]
        elif old:
            result += spread(" ".join(new), old[0].start, old[-1].end, old[0].speaker)
        else:
            time = result[-1].end if result else words[0].start
            result += spread(" ".join(new), time, time, (result or words)[-1].speaker)
    return result


def _bare(token: str) -> str:
    return spoken_form(split_token(token, "").word)


def word_by_word(words: Iterable[Word], stream: str, language: str | None = None) -> Iterator[Hypothesis]:
    """Give a finished transcript as finals of one word. `by_channel` says how."""
    return by_channel([(stream, words, language)])


def by_channel(stretches: Iterable[tuple[str, Iterable[Word], str | None]]) -> Iterator[Hypothesis]:
    """Give the stretches of a finished transcript, each with its stream and language, as finals of one word.

    Each stream has a clock that overlapping speakers do not set back. Words that share their times share a
    final, or `no no` would be taken for one final sent twice.
    """
    channels = defaultdict[str, list[tuple[Word, str | None]]](list)
    for stream, words, language in stretches:
        channels[stream] += ((word, language) for word in words)
    for stream, spoken in channels.items():
        clock = Clock()
        for (*_, language), group in groupby(spoken, lambda pair: (pair[0].start, pair[0].end, pair[1])):
            time = clock.time_of(same := [word for word, _ in group])
            for final in [same] if time is not None else ([word] for word in same):
                yield Hypothesis(final, time=time, stream=stream, language=language)
