"""A line of NIST CTM is `recording channel start duration word [confidence [type [speaker]]]`."""

import re
from collections.abc import Iterable, Iterator, Sequence

from virgule import limits
from virgule.errors import InputError, quoted
from virgule.formats.fields import number, plus, seconds
from virgule.messages import Hypothesis, Word

_NUMBER = r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?"
_ROW = re.compile(
    rf"(?!SPEAKER\s)\S+\s+\S+\s+({_NUMBER}\s+{_NUMBER})\s+\S+(?:\s+(?:{_NUMBER}|<?NA>?)(?:\s+\S+){{0,2}})?"
)
_COMMENT = re.compile(r"^\s*(?:#|//).*|(?:^|\s);;.*|\s#(?:\s.*\D.*)$")
_MISSING = ("NA", "<NA>", "NULL", "UNKNOWN", "*", "-")
_SILENCES = ("<eps>", "<sil>", "!sil", "<s>", "</s>")
_OPTIONAL = re.compile(r"\((.+)\)")

_OPEN_RECORDINGS = 64
"""A CTM is meant to be sorted by recording. So many may be interleaved all the same."""


class Ctm:
    """Reads each row as a final of one word, with a stream for each recording and channel."""

    def __init__(self, stream: str) -> None:
        self._first_channels: tuple[str, ...] = ()
        self._open: dict[str, None] = {}
        """These are the streams, from the longest unused to the latest."""
        self._closed: set[str] = set()
        self._is_out_of_order = self._is_alternative = False

    @staticmethod
    def detect(head: Sequence[str]) -> bool:
        rows = [row for line in head if (row := _COMMENT.sub("", line).strip()) and "<ALT" not in row.upper()]
        if not rows:
            return any(line.startswith(";;") for line in head)
        times = [found[1] for row in rows if (found := _ROW.fullmatch(row))]
        # A line of text such as `we sold 3 4 apples` has the shape too.
        return 2 * len(times) >= len(rows) and (
            len(times) > 2 or any(re.search("[.,]", time) for time in times)
        )

    def read(self, line: str) -> Iterator[Hypothesis | InputError]:
        fields = _COMMENT.sub("", line[: limits.TEXT_BYTES]).split()
        if not fields:
            return
        if len(fields) < 5:
            raise InputError(f"not CTM (recording, channel, start, duration, word): {quoted(line)}")
        recording, channel, start, duration, token, *rest = fields
        if token.upper() in ("<ALT_BEGIN>", "<ALT>", "<ALT_END>"):
            self._is_alternative = token.upper() == "<ALT>"  # the first choice stands for them all
            return
        if self._is_alternative or token.lower() in _SILENCES or (token == "@" and start == "*"):
            return
        try:
            word = _word(start, duration, token, rest)
        except InputError as error:
            raise InputError(f"not CTM (recording, channel, start, duration, word): {error}") from None
        yield from self._final(word, recording, channel)

    def finish(self) -> Iterable[Hypothesis]:
        return ()

    def _final(self, word: Word, recording: str, channel: str) -> Iterator[Hypothesis | InputError]:
        self._first_channels = self._first_channels or (("0",) if channel == "0" else ("1", "A", "a"))
        stream = recording if channel in self._first_channels else f"{recording}/{channel}"
        if stream in self._closed and not self._is_out_of_order:
            self._is_out_of_order = True
            yield InputError(
                f"{quoted(recording)} goes on after many others; sort the file with `sort -s -k1,2`"
            )
        yield Hypothesis([word], stream=stream)
        self._open[stream] = self._open.pop(stream, None)
        if len(self._open) > _OPEN_RECORDINGS and not self._is_out_of_order:
            oldest = next(iter(self._open))
            del self._open[oldest]
            self._closed.add(oldest)
            yield Hypothesis(stream=oldest, close=True)


def _word(start: str, duration: str, token: str, rest: Sequence[str]) -> Word:
    start_s, duration_s = (None if time == "*" else seconds(time) for time in (start, duration))
    confidence, _, speaker = (
        None if cell.upper() in _MISSING else cell for cell in [*rest, "*", "*", "*"][:3]
    )
    optional = _OPTIONAL.fullmatch(token)
    return Word(
        optional[1] if optional else token,
        start_s,
        plus(start_s, duration_s),
        confidence=number(confidence),
        speaker=speaker,
    )
