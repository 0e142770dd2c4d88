"""Parsing a live message, from Kafka, a pipe or a caller, and decoding it to hypotheses.

A source's `memory` is checkpointed with its streams, so its layout is a stored format:

    version             MEMORY_VERSION
    clocks              for each of the source's streams, where its clock stands
    formats             by name, whatever a format keeps from one message to the next
    language, origin    the last that were given beside the messages, for channels that open later

A source that sends only hypotheses has none, and a close empties it.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from functools import lru_cache

import msgspec

from virgule import limits
from virgule.errors import InputError, quoted
from virgule.formats.clocks import LiveClock
from virgule.formats.fields import warn_once
from virgule.formats.files import Line
from virgule.formats.json_records import parse_record
from virgule.formats.registry import claims, has_speech, message_formats, recogniser_of
from virgule.messages import Hypothesis
from virgule.records import Record
from virgule.wire import Json, check_size, dump_json, hypothesis_from_json

MEMORY_VERSION = 1

_MAX_CHANNELS = 64
_TIME_FIELD = re.compile("(?i)start.|begin|offset|time")
_NO_HEADERS = Hypothesis()
_TRUE, _FALSE = ("", "1", "true", "yes"), ("0", "false", "no")


def parse_message(
    offset: int, data: bytes | str, key: bytes | str | None, headers: Mapping[str, str] | None = None
) -> Record[object]:
    """Parse a Kafka record's value, or a caller's message. `key` names its source if it does not itself."""
    try:
        text = data if isinstance(data, str) else data.decode()
    except UnicodeDecodeError:
        return Record(offset, InputError("not valid UTF-8; send the record in that encoding"))
    # A key's bytes that are not UTF-8 stay as surrogates, and are refused only if the key is used.
    if isinstance(key, bytes):
        key = key.decode(errors="surrogateescape")
    return _parsed(offset, Line(1, text), key or None, headers)


def parse_line(line: Line, default_source: str) -> Record[object]:
    """Parse a JSON record that has come down a pipe."""
    return _parsed(line.number, line, default_source, None)


def _parsed(offset: int, line: Line, key: str | None, headers: Mapping[str, str] | None) -> Record[object]:
    try:
        if len(line.raw) > limits.RECORD_OBJECTS and not line.fault:
            _check_bulk(line.raw)
        message = parse_record(line)
        return Record(offset, message, source_of(message, key), headers)
    except InputError as error:
        return Record(offset, error)


def _check_bulk(text: str) -> None:
    """Refuse a message that would take too much time or memory, by counting its bytes before it is parsed."""
    size = len(text) if text.isascii() else len(text.encode(errors="replace"))
    objects = text.count("{") + text.count("[")
    for count, limit, unit in (
        (size, limits.RECORD_BYTES, "bytes"),
        (objects, limits.RECORD_OBJECTS, "objects and lists"),
        (text.count(","), limits.RECORD_VALUES, "values"),
    ):
        if count > limit:
            raise InputError(f"the record has {count} {unit}; the limit is {limit}")


def source_of(message: object, key: str | None) -> str:
    """Name the recogniser that a parsed message comes from. Its messages are decoded in order."""
    named = message.get("stream") if isinstance(message, dict) else None
    source = key if named is None else named
    if source is None:
        raise InputError('the record has neither a key nor a "stream"; key it by its stream\'s name')
    return _checked_name(source) if isinstance(source, str) else Hypothesis(stream=source).stream


@lru_cache(maxsize=1 << 14)
def _checked_name(name: str) -> str:
    return Hypothesis(stream=name).stream


def decode(
    message: object,
    source: str,
    memory: Json,
    format: str | None = None,
    headers: Mapping[str, str] | None = None,
) -> list[Hypothesis]:
    """Return the hypotheses in one parsed message. There may be none, or some for each of several channels.

    `memory` is the source's own. Its values are replaced and never changed, so a shallow copy keeps the old
    state, and an `InputError` leaves it as it was. `headers` may give `language`, `origin`, `break` and
    `close`. A hypothesis is understood whatever the `format`.
    """
    if memory and memory.get("version") != MEMORY_VERSION:
        raise InputError("a later Virgule saved this stream's state; upgrade to go on with it")
    if isinstance(message, Hypothesis):
        return _for_all_channels(message, memory)
    given = _header_fields(headers) if headers else {}
    if not isinstance(message, dict):
        raise InputError(f"a hypothesis must be a JSON object, not {quoted(message)}")
    if (recogniser := recogniser_of(message, format, memory.get("formats", ()))) is None:
        own = hypothesis_from_json(given | message if given else message, source)
        _check_times(own)
        return _for_all_channels(own, memory)

    draft: Json = {"version": MEMORY_VERSION, "clocks": {}, "formats": {}} | memory
    envelope = hypothesis_from_json(given | {"final": False}, source) if given else _NO_HEADERS
    _note(envelope, draft)
    hypotheses = _steadied(_decode_as(recogniser, message, source, draft), draft)
    if "language" in draft or "origin" in draft:
        hypotheses = [_labelled(hypothesis, envelope, draft) for hypothesis in hypotheses]
    memory.clear()
    if draft["clocks"] or "language" in draft or "origin" in draft or any(draft["formats"].values()):
        memory.update(draft)
    if envelope.break_ or envelope.close:
        hypotheses += _for_all_channels(envelope, memory)
    return hypotheses


def _check_times(hypothesis: Hypothesis) -> None:
    for word in hypothesis.words[:1]:
        if word.start is None and (names := [*filter(_TIME_FIELD.search, word.extra or ())]):
            warn_once(hypothesis.stream, f'times in {quoted(names[0])} are not read; give seconds in "start"')


def _decode_as(format: str, message: Json, source: str, memory: Json) -> list[Hypothesis]:
    """The format works on a copy of its own memory, which is serialised only to measure a change."""
    before = memory["formats"].get(format)
    own = msgspec.to_builtins(before) if before else {}
    try:
        hypotheses = list(message_formats()[format].decode(message, source, own))
        words = [word for hypothesis in hypotheses for word in hypothesis.words]
        for word in words:
            check_size(word)
        if not words and not claims(message_formats()[format], message) and has_speech(message):
            raise InputError(f"the message may have words, but in unknown fields: {quoted(list(message))}")
        if own != before:
            if len(dump_json(own)) > limits.DECODER_BYTES:
                raise InputError(f"over {limits.DECODER_BYTES} bytes are left unfinished; send a final")
            memory["formats"] = memory["formats"] | {format: own}
    except InputError as error:
        raise InputError(f"{format}: {error}") from None
    except KeyError as error:
        raise InputError(f"not a message of {format}: it has no {error}; check --from") from None
    except Exception as error:  # a field of the wrong type, or a fault in another package's format
        raise InputError(f"not a message of {format}: {error}; check --from") from None
    return hypotheses


def _steadied(hypotheses: list[Hypothesis], memory: Json) -> list[Hypothesis]:
    clocks = memory["clocks"] = dict(memory["clocks"])
    for at, hypothesis in enumerate(hypotheses):
        clock = LiveClock(**clocks.get(hypothesis.stream, {}))
        hypotheses[at] = clock.steadied(hypothesis)
        clocks[hypothesis.stream] = {"time": clock.time, "floor": clock.floor or 0.0}
        if hypothesis.close:
            del clocks[hypothesis.stream]
    if len(clocks) > _MAX_CHANNELS:
        raise InputError(f"more than {_MAX_CHANNELS} channels; send each under a key of its own")
    return hypotheses


def _note(envelope: Hypothesis, memory: Json) -> None:
    if envelope.language:
        memory["language"] = envelope.language
    if envelope.origin and memory.get("origin") != (origin := envelope.origin.isoformat()):
        if "origin" in memory:  # a new session, whose clocks and repeats owe nothing to the old one's
            memory["clocks"], memory["formats"] = {stream: {} for stream in memory["clocks"]}, {}
        memory["origin"] = origin


def _labelled(hypothesis: Hypothesis, envelope: Hypothesis, memory: Json) -> Hypothesis:
    """Give a recogniser's hypothesis the language and origin that hold for its source."""
    language = envelope.language or hypothesis.language or memory.get("language")
    origin = datetime.fromisoformat(memory["origin"]) if "origin" in memory else None
    return replace(hypothesis, language=language, origin=hypothesis.origin or origin)


def _for_all_channels(hypothesis: Hypothesis, memory: Json) -> list[Hypothesis]:
    """A break or a close holds for each of the source's streams."""
    if not memory:
        return [hypothesis]
    _note(hypothesis, memory)
    if not (hypothesis.break_ or hypothesis.close):
        return [hypothesis]
    ending = Hypothesis(final=False, break_=hypothesis.break_, close=hypothesis.close)
    others = [replace(ending, stream=stream) for stream in memory["clocks"] if stream != hypothesis.stream]
    if hypothesis.close:
        memory.clear()
    return [hypothesis, *others]


def _header_fields(headers: Mapping[str, str]) -> Json:
    given = {name.lower(): value.strip() for name, value in headers.items()}
    fields: Json = {name: given[name] for name in ("language", "origin") if given.get(name)}
    for name in sorted(given.keys() & {"break", "close"}):
        if (value := given[name].lower()) not in _TRUE + _FALSE:
            raise InputError(f'the header "{name}" must be true or false, not {quoted(value)}')
        fields[name] = value in _TRUE
    return fields
