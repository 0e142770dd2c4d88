"""Deepgram sends streaming results, the turns of Flux, or the response for a recording."""

from collections.abc import Iterator

from virgule.formats.fields import channel_stream, first, flag, plus, reported, seconds
from virgule.formats.words import untimed, word_by_word, word_of
from virgule.messages import Hypothesis, Word
from virgule.wire import Json

_TYPES = ("Results", "TurnInfo", "Metadata", "SpeechStarted", "UtteranceEnd", "Connected")
_FLUX_TYPES = ("ConfigureSuccess", "ConfigureFailure")
_WORD_FIELDS = ("start", "end", "confidence", "speaker")


def detect(message: Json) -> bool:
    if isinstance(message.get("results"), dict):
        return "channels" in message["results"]
    if message.get("type") in ("Warning", "Error"):
        return "description" in message
    return message.get("type") in _TYPES + _FLUX_TYPES or "alternatives" in message["channel"]


def decode(message: Json, stream: str, memory: Json) -> Iterator[Hypothesis]:
    if "results" in message:
        for index, channel in enumerate(message["results"]["channels"]):
            name, words = channel_stream(stream, index, counted_from=0), _words(channel["alternatives"][0])
            yield from word_by_word(words, name, channel.get("detected_language"))
        return
    match "Results" if isinstance(message.get("channel"), dict) else message["type"]:
        case "Results":
            yield Hypothesis(
                _words(first(message["channel"]["alternatives"])),
                final=flag(message.get("is_final")),
                time=plus(seconds(message.get("start")), seconds(message.get("duration"))),
                stream=channel_stream(stream, (message.get("channel_index") or [0])[0], counted_from=0),
            )
        case "TurnInfo":
            is_over, time = message["event"] == "EndOfTurn", seconds(message.get("audio_window_end"))
            yield Hypothesis(_words(message), final=is_over, time=time, stream=stream)
        case "Error":
            raise reported(message.get("description", message))


def _words(alternative: Json) -> list[Word]:
    words = [
        word_of(item.get("punctuated_word") or item["word"], *map(item.get, _WORD_FIELDS))
        for item in alternative.get("words") or ()
    ]
    return words or untimed(alternative.get("transcript") or "")
