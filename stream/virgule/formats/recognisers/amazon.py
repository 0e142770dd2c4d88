"""Amazon Transcribe sends streaming events, or a batch job's transcript. Marks are items of their own."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from virgule.formats.fields import channel_stream, first, flag, seconds
from virgule.formats.pieces import add_mark
from virgule.formats.words import untimed, word_by_word, word_of
from virgule.messages import Hypothesis, Word
from virgule.wire import Json

_ITEM_FIELDS = ("Content", "StartTime", "EndTime", "Confidence", "Speaker", "Stable")


def detect(message: Json) -> bool:
    event = message.get("TranscriptEvent", message)
    if isinstance(event.get("Transcript"), dict) or event.keys() >= {"IsPartial", "Alternatives"}:
        return True
    return isinstance(message.get("results"), dict) and "transcripts" in message["results"]


def decode(message: Json, stream: str, memory: Json) -> Iterator[Hypothesis]:
    if "results" in message:
        yield from _job(message["results"], stream)
        return
    event = message.get("TranscriptEvent", message)
    for result in [event] if "IsPartial" in event else event["Transcript"].get("Results") or ():
        best = first(result.get("Alternatives"))
        yield Hypothesis(
            _live_words(best.get("Items") or ()) or untimed(best.get("Transcript") or ""),
            final=not flag(result.get("IsPartial")),
            time=seconds(result.get("EndTime")),
            stream=_stream(stream, result.get("ChannelId")),
            language=result.get("LanguageCode"),
        )


def _stream(stream: str, channel: str | None) -> str:
    return channel_stream(stream, channel.removeprefix("ch_") if channel else None, counted_from=0)


def _live_words(items: Iterable[Json]) -> list[Word]:
    words: list[Word] = []
    for item in items:
        if item.get("Content") and item.get("Type") == "punctuation":
            add_mark(words, item["Content"])
        elif item.get("Content"):
            words.append(word_of(*map(item.get, _ITEM_FIELDS)))
    return words


def _job(results: Json, stream: str) -> Iterator[Hypothesis]:
    segments = (results.get("speaker_labels") or {}).get("segments") or ()
    speakers = {item["start_time"]: item["speaker_label"] for turn in segments for item in turn["items"]}
    channels = (results.get("channel_labels") or {}).get("channels") or [results]
    streams = defaultdict[str, list[Word]](list)
    for channel in channels:
        for item in channel["items"]:
            words = streams[_stream(stream, item.get("channel_label") or channel.get("channel_label"))]
            best, start = item["alternatives"][0], item.get("start_time")
            if item.get("type") == "punctuation":
                add_mark(words, best["content"])
            else:
                end, speaker = item.get("end_time"), item.get("speaker_label", speakers.get(start))
                words.append(word_of(best["content"], start, end, best.get("confidence"), speaker))
    if not streams:
        streams[stream] = untimed(first(results["transcripts"]).get("transcript", ""))
    for name, words in streams.items():
        yield from word_by_word(words, name, results.get("language_code"))
