"""Google Cloud Speech-to-Text sends streaming and batch responses of one shape, in its v1 and v2.

They are protobuf as JSON, holding `results` with `alternatives`. Riva borrows that shape.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any

from virgule.formats.fields import (
    channel_stream,
    count_through,
    first,
    flag,
    number,
    pick,
    plus,
    reported,
    seconds,
)
from virgule.formats.words import untimed, word_of
from virgule.messages import Hypothesis, Word
from virgule.wire import Json

_EVENT_FIELDS = ("speech_event_type", "total_billed_time")
_RESPONSE_FIELDS = frozenset(("results", "error", "metadata", "requestId", "request_id", "@type", "stream"))
_RESULT_FIELDS = "is_final stability result_end_time result_end_offset language_code channel_tag".split()


def detect(message: Json) -> bool:
    response = message.get("response", message)
    results = response.get("results")
    if not results:
        return _is_event(response) or (results == [] and _RESPONSE_FIELDS.issuperset(response))
    return isinstance(results, list) and all(map(_is_result, results)) and not any(map(is_rivas, results))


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


def field(message: Json, *names: str) -> Any:
    """Return the first of these fields that is there, in protobuf's spelling or in JSON's camelCase."""
    return pick(message, *_spellings(names))


@cache
def _spellings(names: tuple[str, ...]) -> list[str]:
    return [form for name in names for form in (name, re.sub("_(.)", lambda found: found[1].upper(), name))]


def best(result: Json) -> Json:
    return first(result.get("alternatives"))


def _is_result(result: Json) -> bool:
    """IBM Watson and Speechmatics have `results` with `alternatives` too, but with a `final` or a `type`."""
    if "final" in result or "type" in result:
        return False
    if alternative := best(result):
        return "transcript" in alternative or "words" in alternative or alternative.keys() == {"confidence"}
    return not result or "alternatives" in result or field(result, *_RESULT_FIELDS) is not None


def is_rivas(result: Json) -> bool:
    """Riva counts whole milliseconds where Google has durations."""
    ends = [str(field(word, "end_time")) for word in best(result).get("words") or ()]
    return field(result, "audio_processed") is not None or (bool(ends) and all(map(str.isdecimal, ends)))


def hypotheses(
    results: list[Json],
    stream: str,
    read_word: Callable[[Json], Word],
    time_of: Callable[[Json], float | None],
) -> Iterator[Hypothesis]:
    """Yield each final, and then the interim results as one partial: they follow one another in the audio."""
    interims = defaultdict[str, list[Hypothesis]](list)
    for result in results:
        alternative = best(result)
        words = [read_word(item) for item in alternative.get("words") or ()]
        hypothesis = Hypothesis(
            words or untimed(alternative.get("transcript") or ""),
            final=_is_final(result),
            time=time_of(result),
            stream=channel_stream(stream, field(result, "channel_tag"), counted_from=1),
            language=field(result, "language_code") or None,
        )
        if hypothesis.final:
            yield hypothesis
        else:
            interims[hypothesis.stream].append(hypothesis)
    for parts in interims.values():
        yield replace(parts[-1], words=[word for part in parts for word in part.words])


def _is_final(result: Json) -> bool:
    """JSON leaves out a false flag, and a batch result has none. Only finals have words or a confidence."""
    if (is_final := field(result, "is_final")) is not None:
        return flag(is_final)
    return not result.get("stability") and bool(best(result).get("words") or best(result).get("confidence"))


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
    speaker = field(item, "speaker_label") or field(item, "speaker_tag") or None
    start = 0.0 if start is None and end is not None else start
    return word_of(item["word"], start, end, number(item.get("confidence")) or None, speaker)


def _end_of(result: Json) -> float | None:
    return _duration(field(result, "result_end_offset", "result_end_time"))


def _duration(value: Any) -> float | None:
    """Read `"1.200s"`, or `{"seconds": 1, "nanos": 200000000}` with any zero left out."""
    if isinstance(value, dict):
        return plus(seconds(value.get("seconds", 0)), seconds(value.get("nanos", 0), 10**9))
    return seconds(value.removesuffix("s") if isinstance(value, str) else value)
