"""Whatever is to be scored, or scored against, gathered stream by stream."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Self

from virgule.captions.timeline import displayed
from virgule.core.continuity import RepeatFilter
from virgule.messages import Hypothesis, RestoredWord, Update
from virgule.reader import CorrectedWords
from virgule.scoring.stability import Stability
from virgule.text.languages import primary_language
from virgule.wire import Json


@dataclass(slots=True)
class StreamText:
    """One stream's words, and how they were committed if they came as updates."""

    words: list[RestoredWord] = field(default_factory=list)
    language: str | None = None
    stability: Stability = field(default_factory=Stability)
    corrected: CorrectedWords = field(default_factory=CorrectedWords)


@dataclass(slots=True)
class SystemOutput:
    """One system's, or one person's, text for any number of streams."""

    name: str
    about: Json = field(default_factory=dict)
    """What made it, to be kept with its scores."""
    streams: dict[str, StreamText] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)

    @property
    def is_punctuated(self) -> bool:
        return any(word.text.endswith(tuple(",.?!")) for own in self.streams.values() for word in own.words)

    @property
    def words(self) -> int:
        return sum(len(transcript.words) for transcript in self.streams.values())

    @property
    def models(self) -> str:
        """The names of the bundles that wrote its updates."""
        return ", ".join(dict.fromkeys(name.rpartition("/")[0] for name in self.about.get("configs", ())))

    def only(self, is_chosen: Callable[[str], bool]) -> Self:
        """Drop the streams whose names are not chosen."""
        self.streams = {name: transcript for name, transcript in self.streams.items() if is_chosen(name)}
        return self

    def use_corrections(self) -> None:
        """Put the words of each stream that came as updates right, wherever a final corrected them."""
        for transcript in self.streams.values():
            transcript.words = list(transcript.corrected) or transcript.words

    def use_display_text(self) -> None:
        """Put what a viewer saw in place of the spoken words, wherever a house style made the two differ."""
        for transcript in self.streams.values():
            # A score is the model's for the spoken word, and says nothing of what is shown in its place.
            shown = displayed(transcript.words)
            transcript.words = [word if word.display is None else replace(word, score=0.0) for word in shown]

    def add_update(self, update: Update) -> None:
        transcript = self._transcript(update.stream, update.language)
        transcript.words += update.committed
        transcript.stability.add(update)
        transcript.corrected.add(update)
        if update.config not in (configs := self.about.setdefault("configs", [])):
            configs.append(update.config)

    def add_hypotheses(self, hypotheses: Iterable[Hypothesis]) -> None:
        """Take in a recogniser's last word on everything: its finals, and any partial that none replaced."""
        repeats = defaultdict[str, RepeatFilter](RepeatFilter)
        partials: dict[str, Hypothesis] = {}
        for sent in hypotheses:
            hypothesis = repeats[sent.stream].apply(sent)
            ends = hypothesis.close or hypothesis.break_
            if hypothesis.words:
                partials[sent.stream] = hypothesis
            elif hypothesis.final and not ends:
                partials.pop(sent.stream, None)
            if (hypothesis.final or ends) and (settled := partials.pop(sent.stream, None)):
                self._add_words(settled)
        for partial in partials.values():
            self._add_words(partial)

    def _add_words(self, hypothesis: Hypothesis) -> None:
        words = self._transcript(hypothesis.stream, hypothesis.language).words
        words += (RestoredWord(word, word.word, 0.0) for word in hypothesis.words)

    def _transcript(self, stream: str, language: str | None) -> StreamText:
        if stream not in self.streams:
            self.streams[stream] = StreamText()
        transcript = self.streams[stream]
        if language and not transcript.words:
            transcript.language = primary_language(language)
        return transcript
