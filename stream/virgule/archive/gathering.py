"""Joining a recording's finals into long ones, for the offline preset.

That preset looks at hundreds of words at a time, so a step for each word would only cost time. Long finals
of one fixed length also make the text independent of where the file's format cuts the speech.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from virgule.archive.reading import FileHypothesis
from virgule.core.clock import has_restarted
from virgule.core.continuity import RepeatFilter, time_of
from virgule.messages import Word

_WORDS = 2000


@dataclass(slots=True)
class FinalJoiner:
    """Joins one recording's finals, but never across a break, a restart, or a new language or origin."""

    _latest: FileHypothesis | None = None
    _words: list[Word] = field(default_factory=list)
    _time: float | None = None
    _repeats: RepeatFilter = field(default_factory=RepeatFilter)
    """The core cannot tell a final that was sent twice once the two are joined."""
    _has_partials: bool = False
    """After a partial, a final may restate committed words, which only the core can tell."""

    def add(self, passage: FileHypothesis) -> Iterator[FileHypothesis]:
        hypothesis = self._repeats.apply(passage.hypothesis)
        passage, time = passage._replace(hypothesis=hypothesis), time_of(hypothesis)
        self._has_partials |= bool(hypothesis.words) and not hypothesis.final
        if self._has_partials or has_restarted(time, self._time):
            yield from self.flush()
            self._time = time
            yield passage
            return

        last = self._latest.hypothesis if self._latest else hypothesis
        if last.language != hypothesis.language or last.origin != hypothesis.origin:
            yield from self.flush()
        self._latest = passage
        self._time = self._time if time is None else max(time, self._time or 0.0)
        self._words += hypothesis.words
        while len(self._words) > _WORDS:
            yield self._take(passage, _WORDS)
        if hypothesis.break_ or hypothesis.close:
            yield from self.flush()

    def flush(self) -> Iterator[FileHypothesis]:
        if self._latest:
            yield self._take(self._latest, len(self._words))
        self._latest = None

    def _take(self, latest: FileHypothesis, count: int) -> FileHypothesis:
        words, self._words = self._words[:count], self._words[count:]
        hypothesis = replace(latest.hypothesis, words=words, final=True, time=self._time)
        if self._words:
            hypothesis = replace(hypothesis, break_=False, close=False)
        return latest._replace(hypothesis=hypothesis)
