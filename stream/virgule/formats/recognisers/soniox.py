"""Soniox sends subword tokens: each final one once, followed by all that may still change."""

from collections.abc import Iterator
from statistics import mode

from virgule.formats.fields import flag, reported, seconds
from virgule.formats.pieces import finished_words, from_pieces
from virgule.formats.words import word_by_word, word_of
from virgule.messages import Hypothesis, Word
from virgule.wire import Json

_LIVE_FIELDS = ("final_audio_proc_ms", "total_audio_proc_ms", "finished", "error_message")
_MARKERS = ("<end>", "<fin>")


def detect(message: Json) -> bool:
    if "tokens" not in message:
        return message.keys() >= {"error_code", "error_message"}
    return not message.keys().isdisjoint(_LIVE_FIELDS) or any(
        "text" in token and ("start_ms" in token or "is_final" in token) for token in message["tokens"][:1]
    )


def decode(message: Json, stream: str, memory: Json) -> Iterator[Hypothesis]:
    if message.get("error_message"):
        raise reported(message["error_message"])
    tokens = [token for token in message["tokens"] if token.get("translation_status") != "translation"]
    if message.keys().isdisjoint(_LIVE_FIELDS) and "text" in message:
        yield from word_by_word(from_pieces(map(_piece, tokens)), stream, _language(tokens))
        return
    final = [token for token in tokens if flag(token.get("is_final"))]
    words, open_words = finished_words(map(_piece, final), memory, is_last=flag(message.get("finished")))
    if words:
        yield Hypothesis(words, stream=stream, language=_language(final))
    changing = [_piece(token) for token in tokens if not flag(token.get("is_final"))]
    time = seconds(message.get("total_audio_proc_ms"), 1000)
    if open_words or changing or not words:
        yield Hypothesis(from_pieces(open_words + changing), final=False, time=time, stream=stream)


def _piece(token: Json) -> Word:
    text = " " if token["text"] in _MARKERS else token["text"]
    return word_of(text, *map(token.get, ("start_ms", "end_ms", "confidence", "speaker")), per_second=1000)


def _language(tokens: list[Json]) -> str | None:
    languages: list[str] = [token["language"] for token in tokens if token.get("language")]
    return mode(languages) if languages else None
