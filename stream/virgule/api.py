"""The library: restore a text in one call, or push hypotheses into a live session."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from virgule.core.config import StreamConfig
from virgule.core.snapshot import load_state, save_state
from virgule.core.stream import Step, Stream
from virgule.errors import InputError, quoted
from virgule.limits import NEW_WORDS
from virgule.messages import Hypothesis, RestoredWord, Update, Word, text_of
from virgule.model.encoder import Encoder
from virgule.pipeline.batching import run_alone
from virgule.pipeline.languages import warn_if_unmodelled
from virgule.settings import Settings
from virgule.wire import check_size, dump_json, hypothesis_from_json, load_json, word_from_json


class Restorer:
    """A loaded model. Make one and keep it; threads may share it.

    `model` is a shipped bundle's name, a folder or a hub id, and by default the best shipped bundle.
    """

    def __init__(
        self,
        model: str | Path | None = None,
        *,
        device: Literal["auto", "cpu", "cuda"] = "auto",
        threads: int | None = None,
    ) -> None:
        self._model = Encoder(model, device, threads)

    @property
    def languages(self) -> tuple[str, ...]:
        """Words in any other language pass through unchanged."""
        return tuple(self._model.language_ids)

    def restore(self, text: str, settings: Settings | None = None) -> str:
        """Punctuate a whole text: `is it raining yes it is` becomes `Is it raining? Yes, it is.`"""
        if not isinstance(text, str):
            raise InputError(f"restore() takes a string, not {quoted(text)}; for a list, use restore_words()")
        return text_of(self.restore_words(text.removeprefix("\ufeff").split(), settings))

    def restore_words(
        self, words: Iterable[Word | Mapping[str, Any] | str], settings: Settings | None = None
    ) -> list[RestoredWord]:
        """Punctuate a whole recording's words, hearing their pauses if they have times."""
        if isinstance(words, str | bytes):
            raise InputError("restore_words() takes a list of words; for a text, use restore()")
        settings = settings or Settings()
        session = self.session(settings=replace(settings, preset=settings.preset or "offline"))
        given = [_as_word(word) for word in words]
        updates = []
        for start in range(0, len(given), NEW_WORDS):
            updates += session.push(Hypothesis(given[start : start + NEW_WORDS], time=0))
        return [word for update in updates + session.close() for word in update.committed]

    def session(self, stream: str = "default", settings: Settings | None = None) -> "Session":
        """Open a live stream."""
        name = Hypothesis(stream=stream).stream
        return Session(Stream.open(name, "0", StreamConfig(self._model, settings or Settings())))

    def resume(self, saved: bytes, settings: Settings | None = None) -> "Session":
        """Go on from `Session.save()`, in the middle of a sentence if need be, with any model."""
        return Session(
            Stream(load_state(load_json(saved)), StreamConfig(self._model, settings or Settings()))
        )


class Session:
    """One live stream, for one thread at a time. Get one from `Restorer.session`.

    Each method returns the updates that it caused, which may be none.
    """

    def __init__(self, _stream: Stream) -> None:
        self._stream = _stream

    def push(self, hypothesis: Hypothesis | Mapping[str, Any] | str | bytes) -> list[Update]:
        """Apply the recogniser's next hypothesis, given as an object, a dict or JSON.

        Its `stream` is not looked at. If it raises `InputError`, the session is as it was.
        """
        if isinstance(hypothesis, Hypothesis):
            for word in hypothesis.words:
                check_size(word)
        else:
            is_json = isinstance(hypothesis, str | bytes)
            hypothesis = hypothesis_from_json(load_json(hypothesis) if is_json else hypothesis)  # type: ignore[arg-type]
        state = self._stream.state
        if state.closed:
            raise InputError(f"the stream {quoted(state.stream)} is closed; open a new session")
        return self._run(self._stream.apply(hypothesis, state.offset + 1))

    def flush(self) -> list[Update]:
        """Commit all pending words. A session has no timer, so call this when the input stops."""
        return [] if self._stream.state.closed else self._run(self._stream.flush("idle"))

    def close(self) -> list[Update]:
        """Commit all pending words, and end the sentence and the stream."""
        return [] if self._stream.state.closed else self._run(self._stream.flush("close"))

    def save(self) -> bytes:
        """The session's whole state, for `Restorer.resume`."""
        return dump_json(save_state(self._stream.state))

    def _run(self, step: Step) -> list[Update]:
        updates = run_alone(step)
        if updates:
            warn_if_unmodelled(self._stream)
        return updates


def _as_word(word: Word | Mapping[str, Any] | str) -> Word:
    if isinstance(word, Word):
        return word
    return (
        Word(word)
        if isinstance(word, str)
        else word_from_json(dict(word) if isinstance(word, Mapping) else word)
    )
