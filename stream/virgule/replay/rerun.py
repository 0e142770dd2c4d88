"""Virgule's own version of some input, to be scored beside what was written at the time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

from virgule.config import Profiles
from virgule.core.config import StreamConfig
from virgule.formats.pacing import schedule
from virgule.formats.recordings import Entry
from virgule.kafka.history import Event, Notice
from virgule.messages import Hypothesis
from virgule.pipeline.stream_configs import StreamConfigs
from virgule.replay.replay import Refused, Replayed, replay
from virgule.scoring.slots import Slot
from virgule.scoring.transcripts import SystemOutput
from virgule.wire import Json

_OVERLAP_S = 60.0
"""Speakers who overlap make times step back a little. A longer step is a clock that restarted."""


def rerun(
    events: Iterable[Event | Entry], setups: StreamConfigs, aired: SystemOutput | None = None
) -> SystemOutput:
    """Any updates that went on air are added to `aired`."""
    version = SystemOutput("replay")
    for outcomes in replay(events, setups):
        for outcome in outcomes:
            if isinstance(outcome, Replayed):
                version.add_update(outcome.update)
            elif isinstance(outcome, Refused):
                version.notices.append(f"{outcome.place} was not replayed: {outcome.reason}")
            elif isinstance(outcome, Notice):
                version.add_event(outcome)
            elif aired:
                aired.add_event(outcome)
    version.about["setups"] = {
        setups(name).name_for(setups(name).settings.language): describe_setup(setups(name))
        for name in version.streams
    }
    return version


def as_fed(
    hypotheses: Sequence[Hypothesis], progress: Callable[[float], None] = lambda _: None
) -> Iterator[Entry]:
    """A recording as `virgule feed` sends it: streams side by side, with heartbeats in their silences."""
    paced = list(schedule(hypotheses, heartbeats=all(it.final for it in hypotheses)))
    for number, (_, hypothesis) in enumerate(paced, 1):
        yield Entry(number, hypothesis)
        progress(number / len(paced))


def as_heard(stream: str, slots: Iterable[Slot], language: str) -> Iterator[Hypothesis]:
    """Each word as a final of its own, with its times but without the marks and case that it is scored on."""
    time: float | None = None
    for slot in slots:
        end = slot.source.end
        if end is not None and (time is None or not time - _OVERLAP_S < end < time):
            time = end
        yield Hypothesis(
            [replace(slot.source, word=slot.word.lower())], time=time, stream=stream, language=language
        )


def with_settings(setups: StreamConfigs, profiles: Profiles, **changes: Any) -> StreamConfigs:
    """The same loaded models, with some settings changed for every stream."""
    default, *others = (replace(it, settings=replace(it.settings, **changes)) for it in profiles.all())
    return StreamConfigs(
        Profiles(default, dict(zip(profiles.by_pattern, others, strict=True))), setups.models.__getitem__
    )


def describe_setup(setup: StreamConfig) -> Json:
    settings = setup.settings
    model = setup.model_for(settings.language)
    return {
        "model": model.name,
        "model_digest": model.digest,
        "device": model.device,
        **{
            name: getattr(settings, name)
            for name in ("preset", "style", "keep_marks", "settle_words", "settle_s")
        },
        "glossary_entries": len(settings.glossary),
        **asdict(setup.preset),
    }
