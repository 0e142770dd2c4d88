"""Google Cloud Speech-to-Text sends streaming and batch responses of one shape, in its v1 and v2."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from virgule.formats.recognisers.protobuf import best, field, hypotheses, is_result
from virgule.formats.words import count_through, number, plus, reported, seconds
from virgule.messages import Hypothesis, Word
from virgule.wire import Json

_EVENT_FIELDS = ("speech_event_type", "total_billed_time")
_RESPONSE_FIELDS = frozenset(("results", "error", "metadata", "requestId", "request_id", "@type", "stream"))


def detect(message: Json) -> bool:
    response = message.get("response", message)
    results = response.get("results")
    if not results:
        return _is_event(response) or (results == [] and _RESPONSE_FIELDS.issuperset(response))
    return isinstance(results, list) and all(map(is_result, results))


def decode(message: Json, stream: str, memory: Json) -> Iterator[Hypothesis]:
    response = message.get("response", message)
    if response.get("error"):
        raise reported(response["error"])
    results = response.get("results", []) if _is_event(response) else response["results"]
    if len(results) > 1 and _restates_all(results[-1], results[:-1]):
        channel = field(results[-1], "channel_tag")
        others = [result for result in results[:-1] if channel and field(result, "channel_tag") != channel]
        results = [*others, results[-1]]
    for hypothesis in hypotheses(results, stream, _word, _end_of):
        if not hypothesis.final or not hypothesis.words or hypothesis.words[-1].end is None:
            yield hypothesis
        elif words := _new_words(hypothesis, memory):
            yield replace(hypothesis, words=words)


def _is_event(response: Json) -> bool:
    return field(response, *_EVENT_FIELDS) is not None


def _restates_all(last: Json, earlier: list[Json]) -> bool:
    """A diarised batch job ends with all its words once more, now with speakers."""
    words = best(last).get("words")
    if not words or not best(last).get("transcript"):
        return bool(words)
    opening = _word(words[0])
    openings = (_word(item) for result in earlier for item in (best(result).get("words") or ())[:1])
    return opening.end is not None and any(
        (word.start, word.end) == (opening.start, opening.end) for word in openings
    )


def _new_words(final: Hypothesis, memory: Json) -> list[Word]:
    """With diarisation a final repeats all since the audio began, so skip past the last final's last word."""
    marks = [[word.word, word.start, word.end] for word in final.words]
    last, memory[final.stream] = memory.get(final.stream), marks[-1]
    return list(final.words[count_through(marks, last) :])


def _word(item: Json) -> Word:
    start = _duration(field(item, "start_offset", "start_time"))
    end = _duration(field(item, "end_offset", "end_time"))
    return Word(
        item["word"],
        0.0 if start is None and end is not None else start,
        end,
        confidence=number(item.get("confidence")) or None,
        speaker=field(item, "speaker_label") or field(item, "speaker_tag") or None,
    )


def _end_of(result: Json) -> float | None:
    return _duration(field(result, "result_end_offset", "result_end_time"))


def _duration(value: Any) -> float | None:
    """Read `"1.200s"`, or `{"seconds": 1, "nanos": 200000000}` with any zero left out."""
    if isinstance(value, dict):
        return plus(seconds(value.get("seconds", 0)), seconds(value.get("nanos", 0), 10**9))
    return seconds(value.removesuffix("s") if isinstance(value, str) else value)
