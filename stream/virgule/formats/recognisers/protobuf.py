"""Google's responses and Riva's are both protobuf as JSON, holding `results` with `alternatives`."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any

from virgule.formats.words import channel_stream, first, flag, untimed
from virgule.messages import Hypothesis, Word
from virgule.wire import Json

_RESULT_FIELDS = """
    is_final stability result_end_time result_end_offset language_code channel_tag
""".split()


def field(message: Json, *names: str) -> Any:
    """Return the first of these fields that is there, in protobuf's spelling or in JSON's camelCase."""
    for name in names:
        for spelling in (name, _camel_case(name)):
            if message.get(spelling) is not None:
                return message[spelling]
    return None


@cache
def _camel_case(name: str) -> str:
    return re.sub("_(.)", lambda found: found[1].upper(), name)


def best(result: Json) -> Json:
    return first(result.get("alternatives"))


def is_result(result: Json) -> bool:
    """IBM Watson and Speechmatics have `results` with `alternatives` too, but with a `final` or a `type`."""
    if "final" in result or "type" in result:
        return False
    if alternative := best(result):
        return "transcript" in alternative or "words" in alternative or alternative.keys() == {"confidence"}
    return not result or "alternatives" in result or field(result, *_RESULT_FIELDS) is not None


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
