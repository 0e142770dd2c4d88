"""IBM Watson Speech to Text sends results over a WebSocket, and nests the same results in a job."""

from collections.abc import Iterator

from virgule.formats.fields import first, flag, reported, seconds
from virgule.formats.words import untimed, word_of
from virgule.messages import Hypothesis, Word
from virgule.wire import Json

_STATUS_FIELDS = frozenset(("state", "warnings", "speaker_labels", "processing_metrics", "audio_metrics"))
_HESITATION = "%HESITATION"
"""Watson writes this for an `uh` or an `um`, and does not say which."""


def detect(message: Json) -> bool:
    if "result_index" in message or _STATUS_FIELDS.issuperset(message):
        return True
    return any("result_index" in result or "final" in result for result in message["results"])


def decode(message: Json, stream: str, memory: Json) -> Iterator[Hypothesis]:
    """Speakers are kept where they come with the words. Live, they come later, when the words have gone."""
    if message.get("error"):
        raise reported(message["error"])
    labels = message.get("speaker_labels") or ()
    speakers = {seconds(label["from"]): label["speaker"] for label in labels}
    for result in message["results"] if _STATUS_FIELDS.isdisjoint(message) else message.get("results", ()):
        if "alternatives" not in result:  # a job's part, which has results of its own
            yield from decode(result, stream, memory)
            continue
        words = _words(first(result["alternatives"]), speakers)
        words = [word for word in words if word.word not in ("", _HESITATION)]
        yield Hypothesis(words, final=flag(result["final"]), stream=stream)


def _words(alternative: Json, speakers: dict[float | None, int]) -> list[Word]:
    if not alternative.get("timestamps"):
        return untimed(alternative.get("transcript", ""))
    confidences = dict(enumerate(confidence for _, confidence in alternative.get("word_confidence") or ()))
    return [
        word_of(text.strip(), start, end, confidences.get(at), speakers.get(seconds(start)))
        for at, (text, start, end) in enumerate(alternative["timestamps"])
    ]
