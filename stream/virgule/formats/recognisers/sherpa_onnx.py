"""sherpa-onnx sends subword tokens, each with the time at which it was decoded. Few models give ends."""

from collections.abc import Iterator
from itertools import chain, repeat

from virgule.formats.fields import flag, number, plus, seconds, warn_once
from virgule.formats.pieces import UNSPACED_SCRIPT, from_pieces
from virgule.formats.words import respelled, untimed, word_of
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
    words = _words(message, stream)
    if "segment" not in message:  # from the offline recogniser
        yield Hypothesis(words, stream=stream, language=message.get("lang", "").strip("<|>") or None)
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


def _words(message: Json, stream: str) -> list[Word]:
    """The text has the spelling, since tokens may be bytes, such as `<0xC5>`, or spell out its numbers."""
    text, tokens, times = message["text"], message["tokens"], message["timestamps"]
    if isinstance(times, str):  # as it was written until 2023
        times = times.strip("[]").replace(",", " ").split()
    if not times or len(times) != len(tokens):
        if times:
            warn_once(stream, "sherpa-onnx's times do not match its tokens, so words are read without times")
        return untimed(text or "".join(_spaced(tokens, "")))
    origin = seconds(message.get("start_time")) or 0.0
    starts = [plus(origin, seconds(time)) for time in times]
    ends = map(plus, starts, chain(map(seconds, message.get("durations") or ()), repeat(None)))
    words = from_pieces(map(word_of, _spaced(tokens, text), starts, ends))
    return words if UNSPACED_SCRIPT.search(text) else respelled(words, text)


def _spaced(tokens: list[str], text: str) -> Iterator[str]:
    """Put a space before each word's first token. Where the model marks none, the text shows the places."""
    if any(token.startswith((" ", "▁")) for token in tokens):
        yield from (token.replace("▁", " ") for token in tokens)
        return
    rest = f" {text.lower()}"
    for token in (token.removesuffix("@@") for token in tokens):
        before, found, after = rest.partition(token.lower() or " ")
        yield token if found and " " not in before else f" {token}"
        rest = after if found else rest
