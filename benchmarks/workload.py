"""Real recogniser output, sent as a live recogniser would send it: partials, finals and heartbeats."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import starmap
from operator import itemgetter
from pathlib import Path

from virgule.config import Profiles
from virgule.demo.bulletin import bulletin
from virgule.messages import Hypothesis, Word
from virgule.replay.files import read_system_output
from virgule.scoring.evaluation import evaluate
from virgule.scoring.slots import slots_of
from virgule.scoring.transcripts import StreamText, SystemOutput
from virgule.wire import dump_json, hypothesis_to_json

HEARTBEAT_S = 0.25
SEGMENT_WORDS = 12
ENDPOINT_S = 0.5
"""A pause this long ends the recogniser's segment."""


@dataclass(frozen=True)
class Workload:
    """Streams of timed words, and the corpus folder that has their references, if any."""

    corpora: Path | None
    streams: dict[str, list[Word]]
    """Each is named `CALL/PART`, and starts at time 0."""

    @classmethod
    def read(cls, corpora: Path, streams: int, words: int) -> "Workload":
        """Excerpts of Speechmatics' words for Earnings-21, one from each call, then a second, and so on."""
        calls = _read(corpora, "earnings21.test.asr-speechmatics")
        names, excerpts = list(calls), {}
        for number in range(streams):
            part, turn = divmod(number, len(names))
            call = calls[names[turn]].words
            first = (len(call) // 2 + part * words) % (len(call) - 2 * words)
            slots = slots_of(call[first : first + 2 * words], "en")[:words]
            times = [(slot.source.start or 0.0, slot.source.end or 0.0) for slot in slots]
            zero = min(map(min, times))
            excerpts[f"{names[turn]}/{part}"] = [
                Word(slot.word.lower(), round(start - zero, 2), round(end - zero, 2))
                for slot, (start, end) in zip(slots, times, strict=True)
            ]
        return cls(corpora, excerpts)

    @classmethod
    def of_bulletin(cls, streams: int, words: int) -> "Workload":
        """The demo's bulletin, repeated as need be. Each stream starts at another of its words."""
        said = [word for hypothesis in bulletin("news") if hypothesis.final for word in hypothesis.words]
        lap_s = (said[-1].end or 0.0) + 1.0
        excerpts = {}
        for number in range(streams):
            first = number % len(said)
            excerpt = excerpts[f"bulletin/{number}"] = list[Word]()
            for lap, at in (divmod(place, len(said)) for place in range(first, first + words)):
                shift_s = lap * lap_s - (said[first].start or 0.0)
                times = (round((time or 0.0) + shift_s, 2) for time in (said[at].start, said[at].end))
                excerpt.append(Word(said[at].word, *times))
        return cls(None, excerpts)

    @property
    def words(self) -> int:
        return sum(map(len, self.streams.values()))

    @property
    def audio_s(self) -> float:
        return sum(words[-1].end or 0.0 for words in self.streams.values())

    def schedule(self) -> Iterator[tuple[float, Hypothesis]]:
        """All streams side by side, each hypothesis with its second. Their heartbeats are staggered."""

        def timed(number: int, name: str) -> Iterator[tuple[float, Hypothesis]]:
            late_s = HEARTBEAT_S * number / len(self.streams)
            return ((late_s + (sent.time or 0.0), sent) for sent in spoken(name, self.streams[name]))

        return heapq.merge(*starmap(timed, enumerate(self.streams)), key=itemgetter(0))

    def lines(self) -> list[bytes]:
        return [dump_json(hypothesis_to_json(hypothesis)) for _, hypothesis in self.schedule()]

    def score(self, updates: Path) -> tuple[float, float]:
        """F1 on marks, and the mean delay of a commit in words."""
        assert self.corpora
        reference = _read(self.corpora, "earnings21.test")
        by_stream = {name: reference[name.partition("/")[0]] for name in self.streams}
        system = evaluate(
            read_system_output(updates), [SystemOutput("reference", streams=by_stream)], Profiles()
        ).system
        return system.accuracy.f1, system.live.delay_words.mean


@cache
def _read(corpora: Path, name: str) -> dict[str, StreamText]:
    return read_system_output(corpora / "en" / f"{name}.jsonl.xz").streams


def spoken(stream: str, words: Sequence[Word]) -> Iterator[Hypothesis]:
    """A growing partial for each word, the same again as a heartbeat, and a final at each pause."""
    clock, segment = 0.0, list[Word]()
    for word, following in zip(words, [*words[1:], None], strict=True):
        end = word.end or 0.0
        while clock + HEARTBEAT_S < end:
            clock = round(clock + HEARTBEAT_S, 3)
            yield Hypothesis(segment, final=False, time=clock, stream=stream)
        clock, segment = round(max(clock + 0.001, end), 3), [*segment, word]
        pause_s = (following.start or 0.0) - end if following else ENDPOINT_S
        final = len(segment) == SEGMENT_WORDS or pause_s >= ENDPOINT_S
        yield Hypothesis(segment, final=final, time=clock, stream=stream, close=following is None)
        segment = [] if final else segment
