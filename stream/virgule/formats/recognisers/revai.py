"""Rev AI sends streaming hypotheses, or a job's monologues. Marks and spaces are elements of their own."""

from collections.abc import Iterator

from virgule.formats.fields import seconds
from virgule.formats.pieces import add_mark
from virgule.formats.words import word_by_word, word_of
from virgule.messages import Hypothesis, Word
from virgule.wire import Json


def detect(message: Json) -> bool:
    if message.get("type") == "connected":
        return "id" in message
    return "monologues" in message or (message.get("type") in ("partial", "final") and "elements" in message)


def decode(message: Json, stream: str, memory: Json) -> Iterator[Hypothesis]:
    if "monologues" in message:
        turns = (_words(turn["elements"], turn.get("speaker")) for turn in message["monologues"])
        yield from word_by_word([word for words in turns for word in words], stream)
    elif message["type"] in ("partial", "final"):
        words = _words(message["elements"], message.get("speaker_id"))
        time = seconds(message.get("end_ts"))
        yield Hypothesis(words, final=message["type"] == "final", time=time, stream=stream)


def _words(elements: list[Json], speaker: int | None) -> list[Word]:
    words: list[Word] = []
    for element in elements:
        if not (text := element["value"].strip()):
            continue
        if element["type"] == "punct":
            add_mark(words, text)
        else:
            words.append(word_of(text, *map(element.get, ("ts", "end_ts", "confidence")), speaker))
    return words
