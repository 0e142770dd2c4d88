"""Gladia sends utterances: one in each live message, or all of them in a finished transcription."""

from collections.abc import Iterator

from virgule.formats.fields import channel_stream, flag, reported
from virgule.formats.recognisers.whisper import segment_words
from virgule.formats.words import by_channel
from virgule.messages import Hypothesis
from virgule.wire import Json

_TYPES = """
    transcript post_transcript post_final_transcript audio_chunk speech_start speech_end start_session
    end_session start_recording stop_recording end_recording translation named_entity_recognition
    sentiment_analysis post_chapterization post_summarization
""".split()


def detect(message: Json) -> bool:
    message = message.get("payload", message)  # a callback wraps what the socket would send
    if "type" in message:
        return message["type"] in _TYPES and ("session_id" in message or "utterance" in message["data"])
    is_job = message.get("kind") in ("pre-recorded", "live") and "request_id" in message
    return is_job or "utterances" in message.get("result", message)["transcription"]


def decode(message: Json, stream: str, memory: Json) -> Iterator[Hypothesis]:
    """A live session ends with all its utterances again. They count only if none was sent before."""
    message = message.get("payload", message)
    match message.get("type"):
        case "transcript":
            memory["session"] = message.get("session_id")
            utterance = message["data"]["utterance"]
            yield Hypothesis(
                segment_words(utterance),
                final=flag(message["data"]["is_final"]),
                stream=_stream(stream, utterance),
                language=utterance.get("language"),
            )
        case "post_transcript" | "post_final_transcript" if memory != {"session": message.get("session_id")}:
            memory["session"] = message.get("session_id")
            yield from _transcription(message["data"].get("transcription", message["data"]), stream)
        case None if message.get("status", "done") != "done":
            raise reported(f"status {message['status']}, error code {message.get('error_code')}")
        case None:
            yield from _transcription(message.get("result", message)["transcription"], stream)
        case "audio_chunk" | "stop_recording" if message.get("error"):
            raise reported(message["error"]["message"])


def _stream(stream: str, utterance: Json) -> str:
    return channel_stream(stream, utterance.get("channel"), counted_from=0)


def _transcription(transcription: Json, stream: str) -> Iterator[Hypothesis]:
    return by_channel(
        (_stream(stream, utterance), segment_words(utterance), utterance.get("language"))
        for utterance in transcription["utterances"]
    )
