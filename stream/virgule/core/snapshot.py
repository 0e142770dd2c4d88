"""A stream's state as JSON. It holds words and marks, never token ids, so any model can take it up."""

from typing import Any

import msgspec

from virgule.core.clock import Clock
from virgule.core.context import Context
from virgule.core.continuity import LastFinal
from virgule.core.corrections import AiredWord
from virgule.core.revisions import TIMED_TAIL_WORDS, CommittedPrefix, Restated
from virgule.core.stream import Stream
from virgule.core.typesetting import SentenceState
from virgule.core.words import PendingWord, Prediction, WordKind, describe, texts_of
from virgule.errors import InputError
from virgule.features.timing import SpokenWord
from virgule.messages import RestoredWord
from virgule.script import Place
from virgule.storage import check_version
from virgule.text.casing import Case
from virgule.text.labels import Label, Opener
from virgule.text.words import Token, spoken_form
from virgule.wire import (
    STYLE_FIELDS,
    Json,
    correction_from_json,
    correction_to_json,
    dump_json,
    load_json,
    restored_from_json,
    restored_to_json,
    word_from_json,
    word_to_json,
)

FORMAT_VERSION = 3

_STREAM_FIELDS = ("language", "next_language", "tag", "seq", "offset", "closed", "final_until")
_TAPE_FIELDS = ("committed", "stale", "open_tag", "turns")
_CASE_NAMES = tuple(case.name.lower() for case in Case)


def _as_builtin(value: object) -> object:
    """A caller's words may hold NumPy's numbers."""
    return load_json(dump_json(value))


_encode = msgspec.json.Encoder(enc_hook=_as_builtin).encode


def save_state(stream: Stream, **more: object) -> bytes:
    """The stream's whole state, with any `more` fields beside it."""
    return _encode(_fields_of(stream) | more)


def _fields_of(stream: Stream) -> Json:
    tape, prefix, corrector = stream.tape, stream.segment.prefix, stream.corrector
    untimed = texts_of(prefix.tail[:-TIMED_TAIL_WORDS])
    return {
        "version": FORMAT_VERSION,
        "stream": stream.name,
        "run": stream.run,
        **{name: getattr(stream, name) for name in _STREAM_FIELDS},
        **{name: getattr(tape, name) for name in _TAPE_FIELDS},
        "clock": stream.clock,
        "sentence": tape.sentence,
        "last_final": stream.segment.last_final,
        "context": tape.context.words[: tape.context.first],
        "prefix": {
            "count": prefix.count,
            "untimed": len(untimed)
            if untimed and untimed == _last_untimed(corrector.aired, len(untimed))
            else untimed,
            "tail": prefix.tail[-TIMED_TAIL_WORDS:],
            "segment": prefix.restated,
            "dropped": prefix.dropped,
        },
        "aired": [
            word if word.display is not None or word.was_last or word.text != word.spoken else word.text
            for word in corrector.aired
        ],
        "last_inference": {"received": tape.encoded, "silence_level": tape.silence_level},
        "pending": [_save_word(*pair) for pair in zip(tape.pending, stream.reported, strict=True)],
        "recent": [restored_to_json(word) for word in stream.recent],
        "confirmed": corrector.confirmed,
        "broken_at": corrector.broken_at,
        "owed": [correction_to_json(correction) for correction in corrector.owed],
        **({"script": place} if (place := tape.place) else {}),
    }


def _last_untimed(aired: list[AiredWord], count: int) -> list[str]:
    """The prefix's untimed words are mostly these, and then only their `count` is saved."""
    return [word.spoken for word in aired[:-TIMED_TAIL_WORDS][-count:]]


def load_state(record: Any) -> Stream:
    """Take up a stream that this or any earlier version saved."""
    try:
        version = check_version(record["version"], FORMAT_VERSION, "the stream's state")
        for upgrade in (_from_version_1, _from_version_2)[version - 1 :]:
            record = upgrade(record)
        return _load_state(record)
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"not a stream's saved state: {error!r}") from None


def _from_version_1(record: Json) -> Json:
    """Version 1 has other names for some fields, and lacks a few."""
    prefix, inference = record["taken"], record["look"]
    segment = Restated.BROKEN if prefix["doubtful"] and prefix["count"] else Restated.OPEN
    return record | {
        "turns": 0,
        "sentence": record["pen"],
        "last_inference": {"received": inference["heard"], "silence_level": inference["silence"]},
        "last_final": {"digest": record["last_final"], "words": []},
        "prefix": prefix | {"untimed": [], "segment": segment.value},
        "pending": [
            word | {"prediction": word["guess"], "preview": word["shown"]} for word in record["pending"]
        ],
    }


def _from_version_2(record: Json) -> Json:
    """Version 2 made no corrections. The words of its open segment went out, with marks now unknown."""
    prefix = record["prefix"]
    aired = [*prefix["untimed"], *(word[0] for word in prefix["tail"])] if prefix["segment"] == "open" else []
    finals = sum(word["final"] for word in record["pending"])
    confirmed = record["committed"] + finals if finals else record["committed"] - len(aired)
    added = {"tag": "", "recent": [], "aired": aired, "confirmed": confirmed, "broken_at": 0}
    return added | {"owed": []} | record


def _load_state(record: Json) -> Stream:
    stream, prefix, language = (
        Stream(record["stream"], record["run"], ""),
        record["prefix"],
        record["language"],
    )
    tape, segment, corrector = stream.tape, stream.segment, stream.corrector
    for part, names in (
        (stream, _STREAM_FIELDS),
        (tape, _TAPE_FIELDS),
        (corrector, ("confirmed", "broken_at")),
    ):
        for name in names:
            setattr(part, name, record[name])
    stream.clock = msgspec.convert(record["clock"], Clock)
    tape.sentence = msgspec.convert(record["sentence"], SentenceState)
    tape.context = Context(msgspec.convert(record["context"], list[SpokenWord]))
    tape.encoded, tape.silence_level = (
        record["last_inference"][name] for name in ("received", "silence_level")
    )
    tape.pending += [_load_word(item, language) for item in record["pending"]]
    tape.touch()
    tape.saved_place = msgspec.convert(record.get("script"), Place | None)
    corrector.aired = [AiredWord(*[item] * 2 if isinstance(item, str) else item) for item in record["aired"]]
    if isinstance(untimed := prefix["untimed"], int):
        untimed = _last_untimed(corrector.aired, untimed)
    tail = [*map(SpokenWord, untimed), *msgspec.convert(prefix["tail"], list[SpokenWord])]
    segment.prefix = CommittedPrefix(
        prefix["count"], tail, Restated(prefix["segment"]), prefix.get("dropped", 0)
    )
    segment.last_final = msgspec.convert(record["last_final"], LastFinal)
    stream.reported = [
        RestoredWord(word.source, item["text"], 0.0, **item.get("styled", {}))
        for word, item in zip(tape.pending, record["pending"], strict=True)
    ]
    stream.recent = [restored_from_json(item) for item in record["recent"]]
    corrector.owed = [correction_from_json(item) for item in record["owed"]]
    return stream


def _save_word(word: PendingWord, reported: RestoredWord) -> Json:
    before, stem, after = word.token
    item = {
        "source": word_to_json(word.source),
        "token": [before, None if stem == word.source.word else stem, after],
        "kind": word.kind.value,
        "final": word.final,
        "changed": [word.changed_s, word.changed_words],
        "prediction": word.prediction and _save_prediction(word.prediction),
        "preview": _save_prediction(word.preview),
        "text": reported.text,
    }
    if word.kind is WordKind.TAG or word.spoken.speaker != word.source.speaker:
        item["spoken"] = msgspec.structs.astuple(word.spoken)
    if styled := {name: text for name in STYLE_FIELDS if (text := getattr(reported, name)) is not None}:
        item["styled"] = styled
    return item


def _load_word(item: Json, language: str) -> PendingWord:
    source = word_from_json(item["source"])
    before, stem, after = item["token"]
    token = Token(before, stem or source.word, after)
    spoken = SpokenWord(
        *item.get("spoken", (spoken_form(token.word), source.start, source.end, source.speaker))
    )
    changed_s, changed_words = item["changed"]
    prediction = item["prediction"] and _load_prediction(*item["prediction"])
    lexeme, preview = (
        describe(token, spoken.text, WordKind(item["kind"]), language),
        _load_prediction(*item["preview"]),
    )
    return PendingWord(source, lexeme, spoken, item["final"], changed_s, changed_words, prediction, preview)


def _save_prediction(prediction: Prediction) -> list[object]:
    label, case, score, confident, opener, *rest = msgspec.structs.astuple(prediction)
    return [str(label), _CASE_NAMES[case], score, confident, int(opener), *rest]


def _load_prediction(
    label: str, case: str, score: float, confident: bool, opener: int = 0, *rest: Any
) -> Prediction:
    return Prediction(Label.parse(label), Case[case.upper()], score, confident, Opener(opener), *rest)
