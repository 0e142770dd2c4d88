"""A stream's state as JSON. It holds words and marks, never token ids, so any model can take it up."""

from datetime import datetime
from typing import Any

from virgule.core.clock import Clock
from virgule.core.context import Context
from virgule.core.revisions import CommittedPrefix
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

FORMAT_VERSION = 1

_PLAIN = (
    "stream",
    "run",
    "language",
    "next_language",
    "seq",
    "offset",
    "closed",
    "last_final",
    "final_until",
)
_INSTANTS = ("origin", "session_origin")


def save_state(state: StreamState) -> Json:
    transcript = state.transcript
    pending = zip(transcript.pending, state.reported, strict=True)
    return {
        "version": FORMAT_VERSION,
        **{name: getattr(state, name) for name in _PLAIN},
        "clock": _fields(state.clock) | {name: _iso(getattr(state.clock, name)) for name in _INSTANTS},
        "pen": state.sentence._asdict(),
        "look": {"heard": state.last_inference.received, "silence": state.last_inference.silence_level},
        "context": [list(word) for word in state.context.words],
        "committed": transcript.committed,
        "stale": transcript.stale,
        "open_tag": transcript.open_tag,
        "turns": transcript.turns,
        "taken": {
            "count": transcript.prefix.count,
            "tail": [list(word) for word in transcript.prefix.tail],
            "doubtful": transcript.prefix.interrupted,
        },
        "pending": [_save_word(word, shown) for word, shown in pending],
        **({"recent": [restored_to_json(word) for word in state.recent]} if state.recent else {}),
    }


def load_state(record: Any) -> StreamState:
    try:
        if record["version"] > FORMAT_VERSION:
            raise InputError("the stream's state was saved by a later Virgule; upgrade to resume it")
        return _load_state(record)
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"not a stream's saved state: {error!r}") from None


def _load_state(record: Json) -> StreamState:
    pending = [_load_word(item) for item in record["pending"]]
    prefix = CommittedPrefix(
        record["taken"]["count"],
        [SpokenWord(*word) for word in record["taken"]["tail"]],
        record["taken"]["doubtful"],
    )
    instants = {
        name: record["clock"][name] and datetime.fromisoformat(record["clock"][name]) for name in _INSTANTS
    }
    return StreamState(
        **{name: record[name] for name in _PLAIN},
        clock=Clock(**record["clock"] | instants),
        transcript=Transcript(
            record["committed"],
            pending,
            prefix,
            stale=record["stale"],
            open_tag=record["open_tag"],
            turns=record.get("turns", 0),
        ),
        context=Context([SpokenWord(*word) for word in record["context"]]),
        sentence=SentenceState(**record["pen"] | {"phrase": tuple(record["pen"]["phrase"])}),
        last_inference=LastInference(record["look"]["heard"], record["look"]["silence"]),
        reported=[
            RestoredWord(word.source, item["text"], 0.0, **item.get("styled", {}))
            for word, item in zip(pending, record["pending"], strict=True)
        ],
        recent=[restored_from_json(item) for item in record.get("recent", ())],
    )


def _save_word(word: PendingWord, shown: RestoredWord) -> Json:
    before, stem, after = word.token
    styled = {name: text for name in STYLE_FIELDS if (text := getattr(shown, name)) is not None}
    return {
        "source": word_to_json(word.source),
        "token": [before, None if stem == word.source.word else stem, after],
        "kind": word.kind.value,
        "final": word.final,
        "changed": [word.changed_s, word.changed_words],
        "guess": word.prediction and _save_guess(word.prediction),
        "shown": _save_guess(word.preview),
        "text": shown.text,
        **({"styled": styled} if styled else {}),
    }


def _load_word(item: Json) -> PendingWord:
    source = word_from_json(item["source"])
    before, stem, after = item["token"]
    token = Token(before, stem or source.word, after)
    spoken = SpokenWord(spoken_form(token.word), source.start, source.end, source.speaker)
    changed_s, changed_words = item["changed"]
    guess, shown = item["guess"] and _load_guess(*item["guess"]), _load_guess(*item["shown"])
    return PendingWord(
        source, token, spoken, WordKind(item["kind"]), item["final"], changed_s, changed_words, guess, shown
    )


def _save_guess(guess: Prediction) -> list[object]:
    return [str(guess.label), guess.case.name.lower(), guess.score, *guess[3:]]


def _load_guess(
    label: str, case: str, score: float, sure: bool, opener: int = 0, doubt: int = 0
) -> Prediction:
    return Prediction(Label.parse(label), Case[case.upper()], score, sure, Opener(opener), doubt)


def _fields(record: Any) -> Json:
    return {name: getattr(record, name) for name in record.__slots__}


def _iso(instant: datetime | None) -> str | None:
    return instant.isoformat() if instant else None
