"""NVIDIA Riva's responses are shaped like Google's v1, but count word times in whole milliseconds."""

from collections.abc import Iterator

from virgule.formats.fields import seconds
from virgule.formats.recognisers.google import field, hypotheses, is_rivas
from virgule.formats.words import word_of
from virgule.messages import Hypothesis, Word
from virgule.wire import Json


def detect(message: Json) -> bool:
    return isinstance(message.get("results"), list) and any(map(is_rivas, message["results"]))


def decode(message: Json, stream: str, memory: Json) -> Iterator[Hypothesis]:
    return hypotheses(message["results"], stream, _word, _time_of)


def _time_of(result: Json) -> float | None:
    return seconds(field(result, "audio_processed"))


def _word(item: Json) -> Word:
    """JSON leaves out a zero: the first word's start, and the first speaker's number."""
    end, speaker = field(item, "end_time"), field(item, "speaker_tag") or 0
    start = None if end is None else field(item, "start_time") or 0
    return word_of(item["word"], start, end, item.get("confidence"), speaker, per_second=1000)
