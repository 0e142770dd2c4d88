"""Azure Speech sends hypotheses and phrases, or a finished batch or fast transcription."""

from collections.abc import Iterator
from dataclasses import replace

from virgule.formats.words import (
    by_channel,
    channel_stream,
    first,
    number,
    plus,
    reported,
    respelled,
    seconds,
    spread,
    untimed,
)
from virgule.messages import Hypothesis, Word
from virgule.wire import Json

_TICKS = 10_000_000
"""Times are in ticks of 100 ns, except that a fast transcription counts milliseconds."""

_FAILURES = ("Error", "BadRequest", "Forbidden", "TooManyRequests")


def detect(message: Json) -> bool:
    if not message.keys().isdisjoint(("RecognitionStatus", "recognizedPhrases", "combinedPhrases")):
        return True
    if "Offset" in message:  # alone, it marks the start or the end of speech
        return "Text" in message or message.keys() <= {"Offset", "Duration", "stream"}
    return "serviceTag" in message["context"]


def decode(message: Json, stream: str, memory: Json) -> Iterator[Hypothesis]:
    if "recognizedPhrases" in message:
        yield from by_channel(_batch_phrase(phrase, stream) for phrase in message["recognizedPhrases"])
    elif "combinedPhrases" in message:
        yield from by_channel(
            _fast_phrase(phrase, stream) for phrase in message["phrases"] or message["combinedPhrases"]
        )
    elif message.get("RecognitionStatus") in _FAILURES:
        raise reported(message["RecognitionStatus"])
    elif "context" not in message:
        yield _live(message, stream)


def _live(message: Json, stream: str) -> Hypothesis:
    speaker = None if message.get("SpeakerId") == "Unknown" else message.get("SpeakerId")
    is_phrase = "RecognitionStatus" in message
    start, end = _span(message.get("Offset") if is_phrase else message["Offset"], message.get("Duration"))
    words = _phrase(message, start, end, speaker) if is_phrase else untimed(message.get("Text", ""), speaker)
    language = (message.get("PrimaryLanguage") or {}).get("Language")
    return Hypothesis(
        words,
        final=is_phrase,
        time=end,
        stream=channel_stream(stream, message.get("Channel"), counted_from=0),
        language=None if language == "Unknown" else language or None,
    )


def _span(offset: object, duration: object, per_second: int = _TICKS) -> tuple[float | None, float | None]:
    start = seconds(offset, per_second)
    return start, plus(start, seconds(duration, per_second))


def _phrase(message: Json, start: float | None, end: float | None, speaker: str | None) -> list[Word]:
    best = first(message.get("NBest"))
    timed = [
        Word(
            item["Word"], *_span(item["Offset"], item["Duration"]), confidence=number(item.get("Confidence"))
        )
        for item in best.get("DisplayWords") or best.get("Words") or ()
    ]
    return _displayed(best.get("Display") or message.get("DisplayText") or "", timed, start, end, speaker)


def _displayed(
    text: str, timed: list[Word], start: float | None, end: float | None, speaker: str | None
) -> list[Word]:
    """The display form has the digits and masks swearing, but it is the spoken form that has times."""
    words = respelled(timed, text) if timed else spread(text, start, end)
    return [replace(word, speaker=speaker) for word in words]


def _batch_phrase(phrase: Json, stream: str) -> tuple[str, list[Word], None]:
    best = first(phrase.get("nBest"))
    timed = [
        Word(item.get("displayText") or item["word"], *_span(item["offsetInTicks"], item["durationInTicks"]))
        for item in best.get("displayWords") or best.get("words") or ()
    ]
    span = _span(phrase.get("offsetInTicks"), phrase.get("durationInTicks"))
    words = _displayed(best.get("display", ""), timed, *span, phrase.get("speaker"))
    return channel_stream(stream, phrase.get("channel"), counted_from=0), words, None


def _fast_phrase(phrase: Json, stream: str) -> tuple[str, list[Word], str | None]:
    def span(item: Json) -> tuple[float | None, float | None]:
        """The preview of this API left `Milliseconds` out of the names."""
        offset, duration = (
            item.get(f"{name}Milliseconds", item.get(name)) for name in ("offset", "duration")
        )
        return _span(offset, duration, 1000)

    timed = [Word(item["text"], *span(item)) for item in phrase.get("words") or ()]
    words = _displayed(phrase["text"], timed, *span(phrase), phrase.get("speaker"))
    return channel_stream(stream, phrase.get("channel"), counted_from=0), words, phrase.get("locale") or None
