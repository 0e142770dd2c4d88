"""Hypotheses and updates to and from JSON. Every record of every stream passes through here."""

from collections.abc import Mapping
from datetime import UTC, datetime
from functools import lru_cache
from typing import Annotated, Any, get_args

import msgspec
import orjson

from virgule import limits
from virgule.errors import InputError, quoted
from virgule.messages import Cause, Correction, Hypothesis, RestoredWord, Update, Word

UPDATE_VERSION = 1

Json = dict[str, Any]

_SECONDS = msgspec.Meta(ge=0, le=int(limits.SECONDS))
_WORD_FIELDS = frozenset(("word", "start", "end", "confidence", "speaker", "stable"))
_RESTORED_FIELDS = frozenset(("text", "score", "sentence_end", "join", "scripted"))
_SPEAKER_NUMBERS = frozenset(range(100))
STYLE_FIELDS = ("display", "speaker_name")
_HYPOTHESIS_FIELDS = frozenset(("words", "final", "time", "language", "origin", "break", "close"))
_UPDATE_FIELDS: dict[str, type | tuple[type, ...]] = {
    "stream": str,
    "run": str,
    "seq": int,
    "index": int,
    "time": (int, float),
    "shift": (int, float),
    "cause": str,
    "offset": int,
    "config": str,
    "language": str,
    "closed": bool,
}


class PlainHypothesis(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """A hypothesis with only the usual fields, which are checked as its JSON is read.

    `read_plain_hypothesis` then gives the fields their values as a `Hypothesis` has them.
    """

    words: list[msgspec.Raw] | None = None
    final: bool | None = None
    time: Annotated[int, _SECONDS] | Annotated[float, _SECONDS] | None = None
    stream: Annotated[str, msgspec.Meta(max_length=limits.NAME_CHARACTERS, min_length=1)] = ""
    language: str | None = None
    origin: str | None = None
    break_: bool = msgspec.field(default=False, name="break")
    close: bool = False


_decode_plain = msgspec.json.Decoder(PlainHypothesis).decode


def read_plain_hypothesis(data: bytes | str) -> Any:
    """Read a record that is a valid hypothesis of the usual kind, or else return `None`."""
    try:
        plain: Any = _decode_plain(data) if len(data) <= limits.RECORD_OBJECTS else None
        if plain is None or (plain.words is None and plain.time is None):
            return None
        if plain.final is None:
            plain.final = plain.words is not None
        plain.words = [*map(_word_from_bytes, map(bytes, plain.words or ()))]
        if plain.language is not None or plain.origin is not None:
            plain.origin = _checked_origin(plain.language, plain.origin)
    except (ValueError, InputError, RecursionError):
        return None
    return plain


@lru_cache(maxsize=1 << 12)
def _checked_origin(language: str | None, origin: str | None) -> datetime | None:
    return Hypothesis(language=language, origin=_instant(origin)).origin


@lru_cache(maxsize=1 << 14)
def _word_from_bytes(data: bytes) -> Word:
    """Each partial restates the words of the last, which need not even be parsed again."""
    item = orjson.loads(data) if len(data) <= 2 * limits.WORD_BYTES else None
    if type(item) is not dict:
        raise _not_a_word(item)
    if (word := _checked_word(item)).extra and word.start is None:
        raise ValueError("its times may be in fields that are not read, which `formats` points out")
    return word


def load_json(data: bytes | str) -> Any:
    """Parse one record, saying what is wrong with it if that fails."""
    if len(data) > limits.RECORD_BYTES:
        raise InputError(f"the record has {len(data)} bytes; the limit is {limits.RECORD_BYTES}")
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError as error:
        if "UTF-8" in error.msg:
            raise InputError("not valid UTF-8; send the record in that encoding") from None
        raise InputError(f"not valid JSON ({error.msg}, at column {error.colno}); send one object") from None


def dump_json(record: object) -> bytes:
    return orjson.dumps(record, option=orjson.OPT_SERIALIZE_NUMPY)


def hypothesis_from_json(record: object, stream: str = "default") -> Hypothesis:
    """Validate a parsed hypothesis. `stream` names it if it does not name itself."""
    if not isinstance(record, (dict, Mapping)):  # the test for `dict` is the faster by far
        raise InputError(f"a hypothesis must be a JSON object, not {quoted(record)}")
    if _HYPOTHESIS_FIELDS.isdisjoint(record):
        raise InputError(
            f'a hypothesis needs "words", "time", "break" or "close"; this has {quoted(list(record))}'
        )
    if None in record.values():
        record = {name: value for name, value in record.items() if value is not None}
    time, origin = record.get("time"), record.get("origin")
    return Hypothesis(
        _words_from_json(record.get("words", ())),
        # With no list of words at all it is a heartbeat, which withdraws nothing.
        final=record.get("final", "words" in record),
        time=time if type(time) is float else _number(time),
        stream=record.get("stream", stream),
        language=record.get("language"),
        origin=origin if origin is None else _instant(origin),
        break_=record.get("break", False),
        close=record.get("close", False),
    )


def _words_from_json(items: object) -> list[Word]:
    if not isinstance(items, (list, tuple)):
        raise InputError(
            f'"words" must be a list of objects such as {{"word": "hello"}}, not {quoted(items)}'
        )
    try:
        return [_cached_word(**item) for item in items]
    except (TypeError, InputError):  # a word is wrong, or has a list or an object among its fields
        words = []
    for number, item in enumerate(items, 1):
        try:
            words.append(word_from_json(item))
        except InputError as error:
            raise InputError(f"word {number}: {error}") from None
    return words


def hypothesis_to_json(hypothesis: Hypothesis) -> Json:
    record = {
        "stream": hypothesis.stream,
        "language": hypothesis.language,
        "origin": _rfc3339(hypothesis.origin),
        "time": hypothesis.time,
        "final": hypothesis.final,
        "words": [word_to_json(word) for word in hypothesis.words],
        "break": hypothesis.break_ or None,
        "close": hypothesis.close or None,
    }
    return {name: value for name, value in record.items() if value is not None}


def word_from_json(item: object) -> Word:
    """Validate a parsed word. Fields that Virgule does not know are kept in its `extra`."""
    if not isinstance(item, dict):
        raise _not_a_word(item)
    try:
        return _cached_word(**item)
    except TypeError:  # a list or an object among its fields cannot be a key of the cache
        return _checked_word(item)


@lru_cache(maxsize=1 << 13, typed=True)
def _cached_word(**item: Any) -> Word:
    """Each partial restates the words of the last, which need not be checked again."""
    return _checked_word(item)


def _checked_word(item: Json) -> Word:
    if "word" not in item:
        raise _not_a_word(item)
    extra = None
    if not _WORD_FIELDS.issuperset(item) or None in item.values():
        others = (name for name in item if name not in _WORD_FIELDS or item[name] is None)
        extra = {name: item[name] for name in others if name not in _RESTORED_FIELDS} or None
    word = Word(
        item["word"],
        _number(item.get("start")),
        _number(item.get("end")),
        confidence=_number(item.get("confidence")),
        speaker=item.get("speaker"),
        stable=item.get("stable"),
        extra=extra,
    )
    check_size(word)
    return word


def _not_a_word(item: object) -> InputError:
    return InputError(f'must be an object such as {{"word": "hello"}}, not {quoted(item)}')


def check_size(word: Word) -> None:
    """Make sure that the word can be written back out, within the limits."""
    speaker = "" if word.speaker is None or word.speaker in _SPEAKER_NUMBERS else word.speaker
    if word.extra is None and isinstance(speaker, str) and len(word.word + speaker) < limits.WORD_BYTES // 8:
        return
    if _is_deeper(word.extra, limits.NESTING + 1):
        raise InputError(f"its fields are nested too deeply; the limit is {limits.NESTING} levels")
    try:
        size = len(dump_json(word_to_json(word)))
    except orjson.JSONEncodeError as error:
        raise InputError(f"its fields cannot be written as JSON: {error}") from None
    if size > limits.WORD_BYTES:
        raise InputError(f"it takes {size} bytes with its fields; the limit is {limits.WORD_BYTES}")


def word_to_json(word: Word) -> Json:
    item: Json = {"word": word.word}
    if word.start is not None:
        item["start"] = word.start
    if word.end is not None:
        item["end"] = word.end
    if word.confidence is not None:
        item["confidence"] = word.confidence
    if word.speaker is not None:
        item["speaker"] = word.speaker
    if word.stable is not None:
        item["stable"] = word.stable
    if word.extra:
        item |= {
            name: value
            for name, value in word.extra.items()
            if name not in item and name not in _RESTORED_FIELDS
        }
    return item


def restored_to_json(word: RestoredWord) -> Json:
    item = word_to_json(word.source)
    item["text"] = word.text
    item["score"] = word.score
    if word.sentence_end:
        item["sentence_end"] = True
    if word.join:
        item["join"] = True
    if word.display is not None:
        item["display"] = word.display
    if word.speaker_name is not None:
        item["speaker_name"] = word.speaker_name
    if word.scripted:
        item["scripted"] = True
    return item


def restored_from_json(item: Json) -> RestoredWord:
    if not isinstance(item, dict):
        raise InputError(f"a restored word must be an object, not {quoted(item)}")
    styled = {name: item[name] for name in STYLE_FIELDS if isinstance(item.get(name), str)}
    ours = _RESTORED_FIELDS.union(styled)
    source = word_from_json({name: value for name, value in item.items() if name not in ours})
    if not isinstance(item.get("text"), str) or not isinstance(item.get("score"), int | float):
        raise InputError(f'a restored word needs "text" and "score": {quoted(item)}')
    flags: Json = {name: bool(item.get(name)) for name in ("sentence_end", "join", "scripted")}
    return RestoredWord(source, item["text"], item["score"], **flags, **styled)


def correction_to_json(correction: Correction) -> Json:
    words = [restored_to_json(word) for word in correction.words]
    item = {"index": correction.index, "replaces": correction.replaces, "words": words}
    return item if correction.display is None else item | {"display": correction.display}


def correction_from_json(item: Any) -> Correction:
    match item:
        case {"index": int(index), "replaces": int(replaces), "words": list(words)} if (
            min(index, replaces) >= 0
        ):
            scored = [{"score": 0.0} | word if isinstance(word, dict) else word for word in words]
            if isinstance(display := item.get("display"), str | None):
                return Correction(index, replaces, [restored_from_json(word) for word in scored], display)
    raise InputError(f'a correction needs "index", "replaces" and "words": {quoted(item)}')


def update_to_json(update: Update) -> Json:
    record: Json = {
        "version": UPDATE_VERSION,
        "stream": update.stream,
        "run": update.run,
        "seq": update.seq,
        "index": update.index,
        "time": update.time,
        "shift": update.shift,
        "cause": update.cause,
        "offset": update.offset,
        "config": update.config,
        "language": update.language,
        "closed": update.closed,
    }
    if update.origin is not None:
        record["origin"] = _rfc3339(update.origin)
    if update.late_revisions:
        record["late_revisions"] = update.late_revisions
    if update.corrections:
        record["corrections"] = [correction_to_json(correction) for correction in update.corrections]
    record["committed"] = [restored_to_json(word) for word in update.committed]
    record["pending"] = [restored_to_json(word) for word in update.pending]
    return record


def update_from_json(record: object) -> Update:
    """Validate a parsed update, as a reader of the updates topic must."""
    if not isinstance(record, Mapping) or "committed" not in record:
        raise InputError(f'not an update: it has no "committed" words: {quoted(record)}')
    if record.get("version") != UPDATE_VERSION:
        raise InputError(f"an update of version {quoted(record.get('version'))}; upgrade Virgule to read it")
    record = dict[str, Any](corrections=[]) | dict(record)
    for name, kind in (_UPDATE_FIELDS | dict.fromkeys(("committed", "pending", "corrections"), list)).items():
        if not isinstance(record.get(name), kind):
            raise InputError(f'not an update: its "{name}" is {quoted(record.get(name))}')
    if record["cause"] not in get_args(Cause):
        raise InputError(f'not an update: its "cause" is {quoted(record["cause"])}')
    return Update(
        **{name: record[name] for name in _UPDATE_FIELDS},
        origin=_instant(record.get("origin")),
        late_revisions=record.get("late_revisions", 0),
        corrections=tuple(map(correction_from_json, record["corrections"])),
        committed=[restored_from_json(item) for item in record["committed"]],
        pending=[restored_from_json(item) for item in record["pending"]],
    )


def _number(value: Any) -> Any:
    """Spreadsheets and some recognisers write numbers as strings. Anything else is left for validation."""
    if type(value) is float:
        return value + 0.0  # which turns -0.0 into 0.0, since the cache of words cannot tell the two apart
    if isinstance(value, str):
        try:
            return float(value)
        except ValueError:
            return value
    return value


def _instant(value: Any) -> Any:
    if isinstance(value, str):
        try:
            return datetime.fromisoformat(value.upper())
        except ValueError:
            raise InputError(f'{quoted(value)} is no "origin"; write it as "2026-03-01T18:00:00Z"') from None
    return value


def _rfc3339(instant: datetime | None) -> str | None:
    return instant.astimezone(UTC).isoformat().replace("+00:00", "Z") if instant else None


def _is_deeper(value: object, levels: int) -> bool:
    if not isinstance(value, Mapping | list):
        return False
    inner = value.values() if isinstance(value, Mapping) else value
    return levels == 0 or any(_is_deeper(item, levels - 1) for item in inner)
