"""The library: restore whole texts, push messages into a live session, or follow an async source."""

import asyncio
import logging
import math
import operator
import time
from collections.abc import (
    AsyncGenerator,
    AsyncIterable,
    AsyncIterator,
    Callable,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
)
from contextlib import aclosing, suppress
from dataclasses import replace
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import Any, Literal, overload

from msgspec import Raw

from virgule.core.config import StreamConfig
from virgule.core.snapshot import load_state, save_state
from virgule.core.stream import Stream
from virgule.errors import InputError, quoted
from virgule.formats.live import source_of
from virgule.formats.registry import check_format
from virgule.limits import NEW_WORDS, RECORD_OBJECTS
from virgule.messages import Hypothesis, RestoredWord, Update, Word, text_of
from virgule.model.bundle import locate
from virgule.model.encoder import Encoder
from virgule.model.manifest import Manifest
from virgule.pipeline.bundles import GENERAL_BUNDLE, Bundles, bundle_for
from virgule.pipeline.engine_threads import EngineThreads
from virgule.pipeline.intake import read_message
from virgule.pipeline.processor import Job, Outcome, Processor
from virgule.records import Record
from virgule.settings import Settings
from virgule.storage import check_version
from virgule.wire import Json, PlainHypothesis, check_size, load_json, word_from_json

SESSION_VERSION = 1

Message = Hypothesis | Mapping[str, Any] | str | bytes
"""A hypothesis or a recogniser's own message, as an object, a dict or JSON."""

Words = Iterable[Word | Mapping[str, Any] | str]

_TOGETHER_INPUTS = 256
_WAITING_MESSAGES = 256
_WAITING_BYTES = 1 << 20
_LOADING_TICK_S = 0.05

log = logging.getLogger(__name__)


class Restorer:
    """Restores punctuation and capitals. Make one and keep it; threads may share it.

    `model` is a shipped bundle's name, a folder or a hub id. By default it is `auto`, the best shipped bundle
    for each language: the one for English is loaded at once, and any other when it is first needed.
    """

    def __init__(
        self,
        model: str | Path | None = None,
        *,
        device: Literal["auto", "cpu", "cuda"] = "auto",
        threads: int | None = None,
    ) -> None:
        self._choice = model
        self._bundles = Bundles(lambda name: Encoder(name, device, threads))
        self._engine_threads = EngineThreads()
        self._bundles.model_for(model, Settings().language)

    @property
    def languages(self) -> tuple[str, ...]:
        """The languages that it can punctuate. Words in any other pass through unchanged."""
        if model := self._bundles.loaded.get(bundle_for(self._choice, "")):
            return tuple(model.language_ids)
        return tuple(Manifest.read(locate(GENERAL_BUNDLE)).languages)

    def restore(self, text: str, settings: Settings | None = None) -> str:
        """Punctuate a whole text: `is it raining yes it is` becomes `Is it raining? Yes, it is.`"""
        if not isinstance(text, str):
            raise InputError(f"restore() takes a string, not {quoted(text)}; for a list, use restore_words()")
        return text_of(self._restore_together([_words_of(text)], settings)[0])

    def restore_words(self, words: Words, settings: Settings | None = None) -> list[RestoredWord]:
        """Punctuate a whole recording's words, hearing their pauses if they have times."""
        if isinstance(words, str | bytes):
            raise InputError("restore_words() takes a list of words; for a text, use restore()")
        return self._restore_together([_words_of(words)], settings)[0]

    @overload
    def restore_many(  # type: ignore[overload-overlap]
        self, inputs: Iterable[str], settings: Settings | None = None
    ) -> list[str]: ...

    @overload
    def restore_many(
        self, inputs: Iterable[Words], settings: Settings | None = None
    ) -> list[list[RestoredWord]]: ...

    def restore_many(self, inputs: Iterable[str | Words], settings: Settings | None = None) -> list[Any]:
        """Punctuate many texts or recordings in shared batches, which is faster than a loop.

        Each text gives what `restore` would, and each list of words what `restore_words` would.
        """
        if isinstance(inputs, str | bytes):
            raise InputError("restore_many() takes a list of texts or recordings; for one, use restore()")
        results: list[str | list[RestoredWord]] = []
        remaining = iter(inputs)
        while given := list(islice(remaining, _TOGETHER_INPUTS)):
            recordings = []
            for index, item in enumerate(given, len(results)):
                try:
                    recordings.append(_words_of(item))
                except InputError as error:
                    raise InputError(f"the input at index {index}: {error}") from None
            restored = zip(given, self._restore_together(recordings, settings), strict=True)
            results += [text_of(words) if isinstance(item, str) else words for item, words in restored]
        return results

    def session(
        self, stream: str = "default", settings: Settings | None = None, *, format: str | None = None
    ) -> "Session":
        """Open a live stream. `format` names the recogniser, which is otherwise told from its messages."""
        return Session(Stream.open(source_of(None, stream), "0", self._config(settings)), format)

    def resume(
        self, saved: bytes, settings: Settings | None = None, *, format: str | None = None
    ) -> "Session":
        """Go on from `Session.save()`, in the middle of a sentence if need be, with any model."""
        return Session._load(load_json(saved), self._config(settings), format)

    async def follow(
        self,
        messages: AsyncIterable[Message],
        settings: Settings | None = None,
        *,
        stream: str = "default",
        format: str | None = None,
        on_rejected: Callable[[InputError], object] | None = None,
    ) -> AsyncIterator[Update]:
        """Yield the updates for an async source of messages, such as a recogniser's WebSocket.

        Pending words are committed when the messages stop for the preset's wait, and the stream is closed
        when they end or raise. The model runs on a thread, in batches that all of this restorer's sources
        share. A message that cannot be used goes to `on_rejected`, or else to the log, and the rest go on.
        """
        config, name = self._config(settings), source_of(None, stream)
        processor = Processor(
            lambda _: config,
            _format_lookup(format),
            lambda _, language: self._bundles.is_loaded(self._choice, language),
        )
        async with aclosing(follow(messages, processor, self._engine_threads, name)) as outcomes:
            async for outcome in outcomes:
                if isinstance(outcome, Update):
                    yield outcome
                elif on_rejected:
                    on_rejected(InputError(outcome.reason))
                else:
                    log.warning(
                        "message %d of %s is rejected: %s", outcome.offset, quoted(name), outcome.reason
                    )

    def _config(self, settings: Settings | None) -> StreamConfig:
        return StreamConfig(partial(self._bundles.model_for, self._choice), settings or Settings())

    def _restore_together(
        self, recordings: Sequence[Sequence[Word]], settings: Settings | None
    ) -> list[list[RestoredWord]]:
        settings = settings or Settings()
        config = self._config(settings if settings.preset else replace(settings, preset="offline"))
        processor = Processor(lambda _: config)
        jobs = processor.admit(
            Record(0, Hypothesis(words[start : start + NEW_WORDS], time=0, stream=str(index)))
            for index, words in enumerate(recordings)
            for start in range(0, len(words), NEW_WORDS)
        )
        jobs += [Job(str(index), cause="close") for index in range(len(recordings))]
        restored: list[list[RestoredWord]] = [[] for _ in recordings]
        for update in _updates_in(processor.run(jobs)):
            restored[int(update.stream)] += update.committed
        return restored


class Session:
    """One live stream, for one thread at a time. Get one from `Restorer.session`.

    Each method returns the updates that it caused, which may be none. If the recogniser's messages have
    several channels, the second and later ones are streams of their own, such as `news/2`.
    """

    def __init__(self, _stream: Stream, _format: str | None = None) -> None:
        self._stream = _stream
        self._offset = _stream.offset
        self._processor = Processor(lambda _: _stream.config, _format_lookup(_format))
        if not _stream.closed:
            self._processor.restore(_stream, _stream.name)

    def push(self, hypothesis: Message) -> list[Update]:
        """Apply the next hypothesis, or the recogniser's own message, given as an object, a dict or JSON.

        Its `stream` is not looked at. If it raises `InputError`, the session is as it was.
        """
        name, processor = self._stream.name, self._processor
        if not processor.streams:
            raise InputError(f"the stream {quoted(name)} is closed; open a new session")
        record, memories = _record(self._offset + 1, hypothesis, name), dict(processor.memories)
        if isinstance(content := record.content, Hypothesis) and content.stream != name:
            content = replace(content, stream=name)
        elif isinstance(content, PlainHypothesis):
            content.stream = name
        elif isinstance(content, Mapping) and "stream" in content:
            content = {**content, "stream": name}
        outcomes = processor.process([Record(record.offset, content, name)])
        if outcomes and not any(isinstance(outcome, Update) for outcome in outcomes):
            processor.memories = memories
        updates = list(_updates_in(outcomes))
        self._offset = record.offset
        return updates

    def flush(self) -> list[Update]:
        """Commit all pending words. A session has no timer, so call this when the input stops."""
        jobs = [Job(name, cause="idle") for name in self._processor.streams]
        return list(_updates_in(self._processor.run(jobs)))

    def close(self) -> list[Update]:
        """Commit all pending words, and end the sentence and the stream."""
        return list(_updates_in(self._processor.run(self._processor.closing())))

    def save(self) -> bytes:
        """Return the session's whole state, for `Restorer.resume`."""
        stream, processor = self._stream, self._processor
        channels = [other for other in processor.streams.values() if other is not stream]
        if not (channels or processor.memories or self._offset != stream.offset):
            return save_state(stream)
        session = {
            "version": SESSION_VERSION,
            "offset": self._offset,
            "memory": processor.memories.get(stream.name, {}),
            "channels": [Raw(save_state(channel)) for channel in channels],
        }
        return save_state(stream, session=session)

    @classmethod
    def _load(cls, saved: Json, config: StreamConfig, format: str | None) -> "Session":
        session = cls(load_state(saved).configure(config), format)
        if "session" not in saved:
            return session
        try:
            rest, processor = saved["session"], session._processor
            check_version(rest["version"], SESSION_VERSION, "the session")
            session._offset = operator.index(rest["offset"])
            processor.memories[session._stream.name] = {**rest["memory"]}
            for channel in map(load_state, rest["channels"]):
                processor.restore(channel, session._stream.name)
        except (LookupError, TypeError) as error:
            raise InputError(f"not a session's saved state: {error!r}") from None
        return session


async def follow(
    messages: AsyncIterable[Message], processor: Processor, threads: EngineThreads, stream: str
) -> AsyncGenerator[Outcome, None]:
    """Drive a processor from an async source, for `Restorer.follow` and the web service's sockets."""

    async def run(jobs: Sequence[Job], now: float) -> list[Outcome]:
        await threads.submit(processor, jobs)
        return processor.settle(jobs, now)

    offsets, source = count(), _ReadAhead(messages)
    try:
        is_over = False
        while not is_over:
            is_loading = bool(processor.held_records)
            batch = await source.take(
                _LOADING_TICK_S if is_loading else processor.next_deadline - time.monotonic()
            )
            now, is_current = time.monotonic(), not source.is_behind
            outcomes = await run(
                processor.admit(_record(next(offsets), message, stream) for message in batch), now
            )
            if is_over := source.ended and not processor.held_records:
                outcomes += await run(processor.closing(), now)
            elif is_current:
                outcomes += await run(processor.overdue(now), now)
            for outcome in outcomes:
                yield outcome
        await source.reading
    finally:
        source.reading.cancel()


class _ReadAhead:
    """Reads an async source in a task of its own, so that a wait for it can time out without harming it."""

    def __init__(self, messages: AsyncIterable[Message]) -> None:
        self.ended = False
        """Whether the last batch reached the end of the source."""
        self.is_behind = False
        """Whether it was full, so that more may have been waiting behind it."""
        self._waiting, self._size = list[Message](), 0
        self._has_news, self._has_room = asyncio.Event(), asyncio.Event()
        self._has_room.set()
        self.reading = asyncio.create_task(self._read(messages))
        """Once the source has ended, awaiting this raises whatever the source raised."""
        self.reading.add_done_callback(lambda _: self._has_news.set())

    async def take(self, wait_s: float) -> list[Message]:
        with suppress(TimeoutError):
            async with asyncio.timeout(None if wait_s == math.inf else wait_s):
                await self._has_news.wait()
        self._has_news.clear()
        self.ended, self.is_behind = self.reading.done(), not self._has_room.is_set()
        batch, self._waiting, self._size = self._waiting, [], 0
        self._has_room.set()
        return batch

    async def _read(self, messages: AsyncIterable[Message]) -> None:
        async for message in messages:
            self._waiting.append(message)
            self._size += len(message) if isinstance(message, str | bytes) else 0
            self._has_news.set()
            if len(self._waiting) >= _WAITING_MESSAGES or self._size >= _WAITING_BYTES:
                self._has_room.clear()
                await self._has_room.wait()


def _record(offset: int, message: Message, default_stream: str) -> Record[object]:
    if isinstance(message, str | bytes):
        return read_message(offset, message, default_stream)
    try:
        words = message.get("words") if isinstance(message, Mapping) else getattr(message, "words", None)
        if isinstance(words, list | tuple) and len(words) > RECORD_OBJECTS:
            raise InputError(f"the message has {len(words)} words; the limit is {RECORD_OBJECTS}")
        if not isinstance(message, Hypothesis):
            return Record(offset, message, source_of(message, default_stream))
        for word in message.words:
            check_size(word)
    except InputError as error:
        return Record(offset, error)
    is_unnamed = message.stream == "default" != default_stream
    return Record(offset, replace(message, stream=default_stream) if is_unnamed else message)


def _format_lookup(format: str | None) -> Callable[[str], str | None]:
    if format is not None:
        check_format(format, live=True)
    return lambda source: format


def _updates_in(outcomes: Iterable[Outcome]) -> Iterator[Update]:
    for outcome in outcomes:
        if not isinstance(outcome, Update):
            raise InputError(outcome.reason)
        yield outcome


def _words_of(given: str | Words) -> list[Word]:
    if isinstance(given, bytes | Mapping) or not isinstance(given, Iterable):
        raise InputError(f"give a text or a list of words, not {quoted(given)}")
    words = []
    for word in given.removeprefix("\ufeff").split() if isinstance(given, str) else given:
        if isinstance(word, str | Word):
            words.append(Word(word) if isinstance(word, str) else word)
            check_size(words[-1])
        else:
            words.append(word_from_json(dict(word) if isinstance(word, Mapping) else word))
    return words
