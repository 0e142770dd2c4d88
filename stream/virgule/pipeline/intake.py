"""From a record's bytes to a `Record`. Virgule's own hypotheses take a short way there."""

from collections.abc import Mapping

from virgule.errors import InputError
from virgule.formats.files import Line
from virgule.formats.live import parse_line, parse_message, source_of
from virgule.records import Record
from virgule.wire import read_plain_hypothesis

_MEANINGFUL_HEADERS = frozenset(("language", "origin", "break", "close"))


def read_message(
    offset: int, data: bytes | str, key: bytes | str | None, headers: Mapping[str, str] | None = None
) -> Record[object]:
    """Read a Kafka record's value, or a caller's message. `key` names its source if it does not itself."""
    is_bare = not headers or _MEANINGFUL_HEADERS.isdisjoint(map(str.lower, headers))
    if is_bare and (hypothesis := read_plain_hypothesis(data)):
        try:
            hypothesis.stream = hypothesis.stream or source_of(
                None, key.decode() if isinstance(key, bytes) else key
            )
        except (InputError, UnicodeDecodeError):
            return parse_message(offset, data, key, headers)
        return Record(offset, hypothesis, hypothesis.stream)
    return parse_message(offset, data, key, headers)


def read_line(line: Line, default_source: str) -> Record[object]:
    """Read a JSON record that has come down a pipe."""
    if (hypothesis := read_plain_hypothesis(line.raw)) and hypothesis.stream:
        return Record(line.number, hypothesis, hypothesis.stream)
    return (
        read_message(line.number, line.raw, default_source)
        if hypothesis
        else parse_line(line, default_source)
    )
