"""The formats share these ways of making words out of texts, pieces and numbers in other units."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import accumulate, groupby, pairwise
from typing import Any

from rapidfuzz.distance import Levenshtein

from virgule import limits
from virgule.errors import InputError, quoted
from virgule.formats.clocks import Clock
from virgule.formats.pacing import WORD_S
from virgule.messages import Hypothesis, Word
from virgule.text.words import split_token, spoken_form
from virgule.wire import Json, word_from_json, word_to_json

log = logging.getLogger(__name__)

TOKEN = re.compile(r"\[[^\[\]\n]{1,60}\]\S*|\S+")
UNSPACED_SCRIPT = re.compile("[\u0e00-\u109f\u3040-\u9fff]")
"""In Thai, Chinese and the like, joining pieces would make a whole sentence one word."""


def number(value: Any) -> float | None:
    """Read a number that may be missing, or be written as a string, even with a decimal comma."""
    if value is None or type(value) is float:
        return value
    try:
        if isinstance(value, str):
            return float(value.replace(",", ".")) if value else None
        if not isinstance(value, bool):
            return float(value)
    except (TypeError, ValueError):
        pass
    raise InputError(f"{quoted(value)} is not a number")


def seconds(value: Any, per_second: int = 1) -> float | None:
    return None if (count := number(value)) is None else round(count / per_second, 6)


def plus(start: float | None, length: float | None) -> float | None:
    return None if start is None or length is None else round(start + length, 6)


def flag(value: Any) -> bool:
    """Read a true or false, which may be missing or have been saved as a string."""
    spelled = str(value).lower()
    if spelled not in ("true", "1", "false", "0", "none"):
        raise InputError(f"{quoted(value)} is neither true nor false")
    return spelled in ("true", "1")


def pick(item: Json, *names: str) -> Any:
    """Return the first of these fields that is there."""
    return next((item[name] for name in names if item.get(name) is not None), None)


def first(alternatives: Sequence[Json] | None) -> Json:
    """Return the best of a result's alternatives, which in silence may have none."""
    return alternatives[0] if alternatives else {}


def reported(error: object) -> InputError:
    """Pass on a recogniser's own error, at more length than `quoted` would, since it tells the remedy."""
    return InputError(f"the recogniser reports {str(error)[:200]!r}")


@lru_cache(maxsize=1024)
def warn_once(stream: str, problem: str) -> None:
    """Say what could not be placed, where to refuse the message would lose its words."""
    log.warning("%s: %s", quoted(stream), problem)


def count_through(items: Sequence[object], last: object) -> int:
    """Count the items that are restated: those up to the latest that equals `last`, if any does."""
    return next((at for at in range(len(items), 0, -1) if items[at - 1] == last), 0)


def channel_stream(stream: str, channel: object, counted_from: int) -> str:
    """Each channel is a stream: `news` for the first, then `news/2`, or `news/guest` if it has a label."""
    if channel is None:
        return stream
    if not str(channel).isdecimal():
        return f"{stream}/{channel}"
    position = int(str(channel)) - counted_from + 1
    return stream if position <= 1 else f"{stream}/{position}"


@lru_cache(maxsize=1 << 13, typed=True)
def word_of(
    text: str,
    start: Any,
    end: Any,
    confidence: Any = None,
    speaker: Any = None,
    stable: Any = None,
    per_second: int = 1,
) -> Word:
    """Make a word of a recogniser's own values. Each partial restates the last one's, hence the cache."""
    times = seconds(start, per_second), seconds(end, per_second)
    return Word(text, *times, confidence=number(confidence), speaker=speaker, stable=flag(stable) or None)


def word_in(
    item: Json, text: str, start: str = "start", end: str = "end", confidence: str = "confidence"
) -> Word:
    """Read a word from an object, given the names of its fields."""
    return word_of(item[text], item.get(start), item.get(end), item.get(confidence), item.get("speaker"))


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
    return start + WORD_S * len(text.split())


def with_times_filled(words: Sequence[Word], start: float | None, end: float | None) -> list[Word]:
    """Give untimed words the time between their neighbours, or between one and their segment's edge."""
    runs = [list(run) for _, run in groupby(words, lambda word: word.start is None and word.end is None)]
    for at, run in enumerate(runs):
        since = runs[at - 1][-1].end if at else start
        until = runs[at + 1][0].start if at + 1 < len(runs) else end
        if run[0].start is None and run[0].end is None and since is not None and until is not None:
            shares = _shares([word.word for word in run], since if at else min(since, until), until)
            run[:] = (
                replace(word, start=span[0], end=span[1]) for word, span in zip(run, shares, strict=True)
            )
    return [word for run in runs for word in run]


def _shares(written: Sequence[str], start: float, end: float) -> Iterator[tuple[float, float]]:
    sums = list(accumulate((len(token) + 2 for token in written), initial=0))
    return pairwise(round(start + max(0.0, end - start) * part / sums[-1], 3) for part in sums)


def respelled(words: Sequence[Word], text: str) -> list[Word]:
    """Return the words of `text`, with the times of `words`, which may lack marks and spell numbers out."""
    written = tokens(text)
    if not words or not written:
        return list(words)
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


def joined(word: Word, piece: Word) -> Word:
    """Make one word out of two pieces, such as `well` and `-known`. A mark adds no time."""
    confidences = [part.confidence for part in (word, piece) if part.confidence is not None]
    is_timed = piece.end is not None and any(map(str.isalnum, piece.word))
    return replace(
        word,
        word=word.word + piece.word,
        start=piece.start if word.start is None else word.start,
        end=piece.end if is_timed else word.end,
        confidence=min(confidences, default=None),
        speaker=piece.speaker if word.speaker is None else word.speaker,
        stable=piece.stable if word.stable is None else word.stable,
    )


def as_pieces(words: Sequence[Word], text: str) -> list[Word]:
    """Give a text's words their spaces back, so that `from_pieces` can join it to the texts around it."""
    pieces = [
        replace(word, word=f" {word.word}") if at or text[0].isspace() else word
        for at, word in enumerate(words)
    ]
    return [*pieces, Word(" ")] if text[-1:].isspace() else pieces


def from_pieces(pieces: Iterable[Word]) -> list[Word]:
    """Join subword pieces, between which only white space starts a new word."""
    words: list[Word] = []
    is_open = False
    for piece in pieces:
        if text := piece.word.strip():
            if is_open and not piece.word[0].isspace() and not UNSPACED_SCRIPT.match(text):
                words[-1] = joined(words[-1], replace(piece, word=text))
            else:
                words.append(replace(piece, word=text))
        is_open = not piece.word[-1].isspace() if piece.word else is_open
    return words


def finished_words(
    pieces: Iterable[Word], memory: Json, *, is_last: bool = False
) -> tuple[list[Word], list[Word]]:
    """Join a live message's pieces. The next may go on with the last word, so that is returned apart.

    It stays `open` in `memory` until then.
    """
    pieces = [*map(word_from_json, memory.pop("open", ())), *pieces]
    words = from_pieces(pieces)
    if is_last or not words or pieces[-1].word[-1:].isspace():
        return words, []
    memory["open"] = [word_to_json(words[-1])]
    return words[:-1], words[-1:]


def add_mark(words: list[Word], mark: str) -> None:
    """Put a mark on the last word. With none it stands alone, for the core to give to an earlier one."""
    if words:
        last = words.pop()
        words.append(
            word_of(last.word + mark, last.start, last.end, last.confidence, last.speaker, last.stable)
        )
    else:
        words.append(Word(mark))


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
