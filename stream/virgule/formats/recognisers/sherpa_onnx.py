"""sherpa-onnx sends subword tokens, each with the time at which it was decoded. Words have no ends."""

from collections.abc import Iterator

from virgule.formats.words import flag, from_pieces, number, plus, seconds, untimed
from virgule.messages import Hypothesis, Word
from virgule.wire import Json

_OPEN_WORDS = 400
"""Past so many, all but a segment's newest word are sent as final, which keeps the memory small."""


def detect(message: Json) -> bool:
    return "tokens" in message and "timestamps" in message


def decode(message: Json, stream: str, memory: Json) -> Iterator[Hypothesis]:
    """Only the WebSocket server flags a final. Elsewhere a segment is over once the next has begun.

    `memory` has the open `segment`, how many of its words are `done`, and the `open` ones after them.
    """
    words = _words(message)
    if "segment" not in message:  # from the offline recogniser
        yield Hypothesis(words, stream=stream)
        return
    segment = [number(message["segment"]), number(message.get("start_time"))]
    if memory.get("segment") != segment:
        if memory.get("open"):
            yield Hypothesis([Word(*word) for word in memory["open"]], stream=stream)
        memory.update(segment=segment, done=0, open=[])

    words = words[memory["done"] :]
    if flag(message.get("is_final")) or flag(message.get("is_eof")):
        memory.clear()
        yield Hypothesis(words, stream=stream)
        return
    if len(words) > _OPEN_WORDS:
        yield Hypothesis(words[:-1], stream=stream)
        memory["done"], words = memory["done"] + len(words) - 1, words[-1:]
    memory["open"] = [[word.word, word.start] for word in words]
    yield Hypothesis(words, final=False, stream=stream)


def _words(message: Json) -> list[Word]:
    tokens, times = message["tokens"], message["timestamps"]
    if not tokens or len(times) != len(tokens):
        return untimed(message["text"])
    origin = seconds(message.get("start_time")) or 0.0
    words = from_pieces(
        Word(token.replace("▁", " "), plus(origin, seconds(time)))
        for token, time in zip(tokens, times, strict=True)
    )
    # Letters outside a model's vocabulary come as bytes, such as `<0xC5>`, and are whole only in the text.
    written = untimed(message.get("text", ""))
    if len(written) == len(words):
        return [Word(whole.word, word.start) for whole, word in zip(written, words, strict=True)]
    return words
