"""AssemblyAI sends the turns of streaming v3, or a finished transcript. Times are in milliseconds."""

from collections.abc import Iterator

from virgule.errors import InputError, quoted
from virgule.formats.fields import channel_stream, flag, number, reported
from virgule.formats.words import by_channel, untimed, word_of
from virgule.messages import Hypothesis, Word
from virgule.wire import Json

_TYPES = ("Turn", "Begin", "Termination", "SpeechStarted", "Heartbeat", "SpeakerRevision")
_PROBLEMS = ("Warning", "Error")


def detect(message: Json) -> bool:
    kind = message.get("type")
    if kind in _TYPES or "turn_order" in message or (kind in _PROBLEMS and kind.lower() in message):
        return True
    marks = {"audio_url", "status"} & message.keys()
    return len(marks) == 2 or (bool(marks) and "text" in message["words"][0])


def decode(message: Json, stream: str, memory: Json) -> Iterator[Hypothesis]:
    if message.get("error"):
        raise reported(message["error"])
    if "type" not in message and "turn_order" not in message:
        yield from _transcript(message, stream)
    elif message.get("type", "Turn") == "Turn" and not _is_second_ending(message, memory):
        is_over = flag(message.get("end_of_turn"))
        words = [_word(item, message.get("speaker_label"), is_over) for item in message.get("words") or ()]
        words = words or untimed(message["transcript"])
        yield Hypothesis(words, final=is_over, stream=stream, language=message.get("language_code"))


def _is_second_ending(turn: Json, memory: Json) -> bool:
    """With `format_turns` a turn ends twice. Nothing says that a second will come, so the first stands."""
    is_over, is_formatted = flag(turn.get("end_of_turn")), flag(turn.get("turn_is_formatted"))
    order = number(turn.get("turn_order"))
    if is_over and not is_formatted:
        memory["unformatted"] = order
    elif order is not None and memory.get("unformatted") == order:
        del memory["unformatted"]
        return is_over
    return False


def _word(item: Json, speaker: str | None, is_over: bool) -> Word:
    speaker = None if (label := item.get("speaker") or speaker) == "UNKNOWN" else label
    stable = not is_over and item.get("word_is_final")
    return word_of(item["text"], *map(item.get, ("start", "end", "confidence")), speaker, stable, 1000)


def _transcript(message: Json, stream: str) -> Iterator[Hypothesis]:
    if message["words"] is None:
        raise InputError(f"the transcript has no words; its status is {quoted(message.get('status'))}")
    language = message.get("language_code")
    return by_channel(
        (channel_stream(stream, item.get("channel"), counted_from=1), [_word(item, None, True)], language)
        for item in message["words"] or ({"text": token} for token in (message.get("text") or "").split())
    )
