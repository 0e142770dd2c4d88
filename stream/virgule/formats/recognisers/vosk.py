"""Vosk sends `{"partial": …}` until `{"text": …}`, with word lists if they were asked for."""

from collections.abc import Iterator

from virgule.formats.fields import first
from virgule.formats.words import untimed, word_of
from virgule.messages import Hypothesis, Word
from virgule.wire import Json

_FINAL_FIELDS = frozenset(("stream", "text", "result", "spk", "spk_frames"))


def detect(message: Json) -> bool:
    if "alternatives" in message:
        return all("text" in alternative for alternative in message["alternatives"])
    is_listed = isinstance(message.get("result"), list) or _FINAL_FIELDS.issuperset(message)
    return ("text" in message and is_listed) or isinstance(message.get("partial"), str)


def decode(message: Json, stream: str, memory: Json) -> Iterator[Hypothesis]:
    if "partial" in message:
        words = _words(message["partial"], message.get("partial_result"))
        yield Hypothesis(words, final=False, stream=stream)
    else:
        best = (first(message["alternatives"]) or {"text": ""}) if "alternatives" in message else message
        yield Hypothesis(_words(best["text"], best.get("result")), stream=stream)


def _words(text: str, items: list[Json] | None) -> list[Word]:
    timed = [
        word_of(item["word"], *map(item.get, ("start", "end", "conf", "speaker"))) for item in items or ()
    ]
    return timed + untimed(text)[len(timed) :]
