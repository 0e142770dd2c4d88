"""Running past input through the processor as the worker did, but with no clock, so no step is skipped."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from virgule.formats.clocks import FileClock
from virgule.formats.pacing import schedule
from virgule.kafka.history import Event, Notice, RecordedInput, RecordedUpdate
from virgule.messages import Hypothesis, Update
from virgule.pipeline.intake import read_message
from virgule.pipeline.processor import Outcome, Processor
from virgule.pipeline.stream_configs import StreamConfigs
from virgule.records import DecodedRecord, Record, Rejection
from virgule.replay.files import add_event
from virgule.replay.setups import note_setup
from virgule.scoring.slots import Slot
from virgule.scoring.transcripts import SystemOutput
from virgule.wire import Json

_BATCH_EVENTS = 512


class Replayed(NamedTuple):
    update: Update
    cut_short: bool = False
    """The input ended while the stream was open, so these words were committed without what followed."""


ReplayOutcome = Replayed | Rejection | RecordedUpdate | Notice


def replay(events: Iterable[Event | DecodedRecord], configs: StreamConfigs) -> Iterator[list[ReplayOutcome]]:
    """Yield each batch's outcomes. Recorded updates and notices pass through. The warm-up gives none."""
    remaining, partition = iter(events), _PartitionReplay(None, configs)
    while batch := list(islice(remaining, _BATCH_EVENTS)):
        outcomes: list[ReplayOutcome] = []
        for event in batch:
            if isinstance(event, RecordedUpdate | Notice):
                outcomes.append(event)
                continue
            if isinstance(event, RecordedInput) and event.partition != partition.number:
                outcomes += partition.close()
                partition = _PartitionReplay(event.partition, configs)
            partition.add(event)
        yield outcomes + partition.run()
    yield partition.close()


def rerun(
    events: Iterable[Event | DecodedRecord], configs: StreamConfigs, aired: SystemOutput | None = None
) -> SystemOutput:
    """Replay the events and gather the text. Any updates that went on air are added to `aired`."""
    output, setups = SystemOutput("replay"), dict[str, Json]()
    for outcomes in replay(events, configs):
        for outcome in outcomes:
            if isinstance(outcome, Replayed):
                output.add_update(outcome.update)
                note_setup(setups, outcome.update, configs)
            elif isinstance(outcome, Rejection):
                output.notices.append(f"{outcome.place} was not replayed: {outcome.reason}")
            elif isinstance(outcome, Notice):
                output.notices.append(outcome.text)
            elif aired:
                add_event(aired, outcome)
    output.about["setups"] = setups
    return output


def as_fed(
    hypotheses: Sequence[Hypothesis], progress: Callable[[float], None] = lambda _: None
) -> Iterator[DecodedRecord]:
    """Yield a recording as `virgule feed` sends it: streams side by side, with heartbeats in silences."""
    paced = list(schedule(hypotheses, heartbeats=all(hypothesis.final for hypothesis in hypotheses)))
    for number, (_, hypothesis) in enumerate(paced, 1):
        yield Record(number, hypothesis)
        progress(number / len(paced))


def as_heard(stream: str, slots: Iterable[Slot], language: str) -> Iterator[Hypothesis]:
    """Yield each word as a final, with its times but without the marks and case that it is scored on."""
    clock = FileClock()
    for slot in slots:
        words = [replace(slot.source, word=slot.word.lower())]
        yield Hypothesis(words, time=clock.time_of(words), stream=stream, language=language)


class _PartitionReplay:
    """As in the worker, streams of one name in two partitions have nothing to do with each other."""

    def __init__(self, number: int | None, configs: StreamConfigs) -> None:
        self.number = number
        self._processor = Processor(configs, configs.format_for, partition=number)
        self._records: list[Record[Any]] = []
        self._warm_until = -1

    def add(self, event: RecordedInput | DecodedRecord) -> None:
        if isinstance(event, RecordedInput):
            self._records.append(read_message(event.offset, event.value, event.key, event.headers))
            self._warm_until = event.offset if event.warm_up else self._warm_until
        else:
            self._records.append(event)

    def run(self) -> list[ReplayOutcome]:
        records, self._records = self._records, []
        return self._after_warm_up(self._processor.process(records), cut_short=False)

    def close(self) -> list[ReplayOutcome]:
        outcomes = self.run()
        return outcomes + self._after_warm_up(self._processor.run(self._processor.closing()), cut_short=True)

    def _after_warm_up(self, outcomes: Iterable[Outcome], *, cut_short: bool) -> list[ReplayOutcome]:
        return [
            Replayed(outcome, cut_short) if isinstance(outcome, Update) else outcome
            for outcome in outcomes
            if (outcome.offset or 0) > self._warm_until
        ]
