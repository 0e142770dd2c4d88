"""Azure Speech sends hypotheses and phrases, or a finished batch or fast transcription."""

from collections.abc import Iterator

from virgule.formats.fields import channel_stream, first, pick, plus, reported, seconds
from virgule.formats.words import by_channel, respelled, spread, untimed, word_of
from virgule.messages import Hypothesis, Word
from virgule.wire import Json

_TIME_FIELDS = (
    ("Offset", "Duration", 10_000_000),
    ("offsetInTicks", "durationInTicks", 10_000_000),
    ("offsetMilliseconds", "durationMilliseconds", 1000),
    ("offset", "duration", 1000),
)
"""The fields and their ticks a second: live, in a batch, in a fast transcription, and in its preview."""

_TEXTS = ("Word", "displayText", "word", "text")
_FAILURES = ("Error", "BadRequest", "Forbidden", "TooManyRequests")


def detect(message: Json) -> bool:
    if not message.keys().isdisjoint(("RecognitionStatus", "recognizedPhrases", "combinedPhrases")):
        return True
    if "Offset" in message:  # alone, it marks the start or the end of speech
        return "Text" in message or message.keys() <= {"Offset", "Duration", "stream"}
    return "serviceTag" in message["context"]


def decode(message: Json, stream: str, memory: Json) -> Iterator[Hypothesis]:
    if "recognizedPhrases" in message or "combinedPhrases" in message:
        phrases = pick(message, "recognizedPhrases", "phrases") or message.get("combinedPhrases", ())
        yield from by_channel(
            (_stream(stream, phrase), _words(phrase, phrase.get("speaker")), phrase.get("locale") or None)
            for phrase in phrases
        )
    elif message.get("RecognitionStatus") in _FAILURES:
        raise reported(message["RecognitionStatus"])
    elif "context" not in message:
        yield _live(message, stream)


def _live(message: Json, stream: str) -> Hypothesis:
    speaker = None if message.get("SpeakerId") == "Unknown" else message.get("SpeakerId")
    is_phrase = "RecognitionStatus" in message
    words = _words(message, speaker) if is_phrase else untimed(message.get("Text", ""), speaker)
    language = (message.get("PrimaryLanguage") or {}).get("Language")
    language = None if language in ("Unknown", "") else language
    time = _span(message)[1]
    return Hypothesis(words, final=is_phrase, time=time, stream=_stream(stream, message), language=language)


def _stream(stream: str, phrase: Json) -> str:
    return channel_stream(stream, pick(phrase, "Channel", "channel"), counted_from=0)


def _span(item: Json) -> tuple[float | None, float | None]:
    for offset, duration, per_second in _TIME_FIELDS:
        if offset in item:
            start = seconds(item[offset], per_second)
            return start, plus(start, seconds(item.get(duration), per_second))
    return None, None


def _words(phrase: Json, speaker: str | None) -> list[Word]:
    """The display form has the digits and masks swearing, but it is the spoken form that has times."""
    best = phrase | first(pick(phrase, "NBest", "nBest"))
    text = pick(best, "Display", "display", "DisplayText", "text", "Lexical", "lexical") or ""
    items = next(filter(None, map(best.get, ("DisplayWords", "displayWords", "Words", "words"))), ())
    timed = [word_of(pick(item, *_TEXTS), *_span(item), item.get("Confidence"), speaker) for item in items]
    return respelled(timed, text) if timed else spread(text, *_span(phrase), speaker)
