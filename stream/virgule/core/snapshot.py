"""A stream's state as JSON. It holds words and marks, never token ids, so any model can take it up."""

from datetime import datetime
from typing import Any

from virgule.core.clock import Clock
from virgule.core.context import Context
from virgule.core.continuity import LastFinal
from virgule.core.revisions import TIMED_TAIL_WORDS, CommittedPrefix, Segment
from virgule.core.state import LastInference, StreamState
from virgule.core.transcript import Transcript
from virgule.core.typesetting import SentenceState
from virgule.core.words import PendingWord, Prediction, SpokenWord, WordKind
from virgule.errors import InputError
from virgule.messages import RestoredWord
from virgule.text.casing import Case
from virgule.text.labels import Label, Opener
from virgule.text.words import Token, spoken_form
from virgule.wire import (
    STYLE_FIELDS,
    Json,
    restored_from_json,
    restored_to_json,
    word_from_json,
    word_to_json,
)

FORMAT_VERSION = 2

_STREAM_FIELDS = ("stream", "run", "language", "next_language", "seq", "offset", "closed", "final_until")
_TRANSCRIPT_FIELDS = ("committed", "stale", "open_tag", "turns")
_INSTANTS = ("origin", "session_origin")
_CASE_NAMES = tuple(case.name.lower() for case in Case)


def save_state(state: StreamState) -> Json:
    transcript, prefix = state.transcript, state.transcript.prefix
    last_final = transcript.last_final
    return {
        "version": FORMAT_VERSION,
        **{name: getattr(state, name) for name in _STREAM_FIELDS},
        **{name: getattr(transcript, name) for name in _TRANSCRIPT_FIELDS},
        "clock": _fields(state.clock) | {name: _iso(getattr(state.clock, name)) for name in _INSTANTS},
        "sentence": state.sentence._asdict(),
        "last_inference": _fields(state.last_inference),
        "last_final": _fields(last_final) | {"words": list(map(tuple, last_final.words))},
        "context": list(map(tuple, state.context.words)),
        "prefix": {
            "count": prefix.count,
            "untimed": [word.text for word in prefix.tail[:-TIMED_TAIL_WORDS]],
            "tail": list(map(tuple, prefix.tail[-TIMED_TAIL_WORDS:])),
            "segment": prefix.segment.value,
        },
        "pending": [_save_word(*pair) for pair in zip(transcript.pending, state.reported, strict=True)],
        **({"recent": [restored_to_json(word) for word in state.recent]} if state.recent else {}),
    }


def load_state(record: Any) -> StreamState:
    """Read a state that this or any earlier version saved."""
    try:
        if record["version"] > FORMAT_VERSION:
            raise InputError("the stream's state was saved by a later Virgule; upgrade to resume it")
        return _load_state(_from_version_1(record) if record["version"] == 1 else record)
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"not a stream's saved state: {error!r}") from None


def _from_version_1(record: Json) -> Json:
    """Version 1 has other names for some fields, and lacks a few."""
    prefix, inference = record["taken"], record["look"]
    segment = Segment.BROKEN if prefix["doubtful"] and prefix["count"] else Segment.OPEN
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


def _load_state(record: Json) -> StreamState:
    clock, prefix, last_final = record["clock"], record["prefix"], record["last_final"]
    pending = [_load_word(item) for item in record["pending"]]
    tail = [SpokenWord(text, None, None, None) for text in prefix["untimed"]] + _load_spoken(prefix["tail"])
    return StreamState(
        **{name: record[name] for name in _STREAM_FIELDS},
        clock=Clock(
            **clock | {name: clock[name] and datetime.fromisoformat(clock[name]) for name in _INSTANTS}
        ),
        transcript=Transcript(
            **{name: record[name] for name in _TRANSCRIPT_FIELDS},
            pending=pending,
            prefix=CommittedPrefix(prefix["count"], tail, Segment(prefix["segment"])),
            last_final=LastFinal(**last_final | {"words": _load_spoken(last_final["words"])}),
        ),
        context=Context(_load_spoken(record["context"])),
        sentence=SentenceState(**record["sentence"] | {"phrase": tuple(record["sentence"]["phrase"])}),
        last_inference=LastInference(**record["last_inference"]),
        reported=[
            RestoredWord(word.source, item["text"], 0.0, **item.get("styled", {}))
            for word, item in zip(pending, record["pending"], strict=True)
        ],
        recent=[restored_from_json(item) for item in record.get("recent", ())],
    )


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
        item["spoken"] = tuple(word.spoken)
    if styled := {name: text for name in STYLE_FIELDS if (text := getattr(reported, name)) is not None}:
        item["styled"] = styled
    return item


def _load_word(item: Json) -> PendingWord:
    source = word_from_json(item["source"])
    before, stem, after = item["token"]
    token = Token(before, stem or source.word, after)
    spoken = SpokenWord(
        *item.get("spoken", (spoken_form(token.word), source.start, source.end, source.speaker))
    )
    changed_s, changed_words = item["changed"]
    prediction = item["prediction"] and _load_prediction(*item["prediction"])
    preview, kind = _load_prediction(*item["preview"]), WordKind(item["kind"])
    return PendingWord(
        source, token, spoken, kind, item["final"], changed_s, changed_words, prediction, preview
    )


def _save_prediction(prediction: Prediction) -> list[object]:
    label, case, score, confident, opener, speaker_doubt = prediction
    return [str(label), _CASE_NAMES[case], score, confident, int(opener), speaker_doubt]


def _load_prediction(
    label: str, case: str, score: float, confident: bool, opener: int = 0, speaker_doubt: int = 0
) -> Prediction:
    return Prediction(Label.parse(label), Case[case.upper()], score, confident, Opener(opener), speaker_doubt)


def _load_spoken(words: list[list[Any]]) -> list[SpokenWord]:
    return [SpokenWord(*word) for word in words]


def _fields(record: Any) -> Json:
    return {name: getattr(record, name) for name in record.__slots__}


def _iso(instant: datetime | None) -> str | None:
    return instant.isoformat() if instant else None
