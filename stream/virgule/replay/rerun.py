"""Virgule's own text for some input, to be scored beside what was written at the time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from itertools import product
from typing import Any

from virgule.config import Profiles
from virgule.core.config import StreamConfig
from virgule.core.continuity import LONGEST_OVERLAP_S
from virgule.formats.pacing import schedule
from virgule.kafka.history import Event, Notice
from virgule.messages import Hypothesis
from virgule.model.bundle import shipped_bundles
from virgule.pipeline.stream_configs import StreamConfigs
from virgule.records import DecodedRecord, Record, Rejection
from virgule.replay.files import add_event
from virgule.replay.replay import Replayed, replay
from virgule.scoring.slots import Slot
from virgule.scoring.transcripts import SystemOutput
from virgule.settings import PRESETS
from virgule.text.languages import CONVENTIONS
from virgule.wire import Json


def rerun(
    events: Iterable[Event | DecodedRecord], configs: StreamConfigs, aired: SystemOutput | None = None
) -> SystemOutput:
    """Replay the events and gather the text. Any updates that went on air are added to `aired`."""
    output, described = SystemOutput("replay"), dict[str, Json]()
    for outcomes in replay(events, configs):
        for outcome in outcomes:
            if isinstance(outcome, Replayed):
                output.add_update(update := outcome.update)
                if update.config not in described:
                    described[update.config] = describe_config(configs(update.stream), update.language)
            elif isinstance(outcome, Rejection):
                output.notices.append(f"{outcome.place} was not replayed: {outcome.reason}")
            elif isinstance(outcome, Notice):
                add_event(output, outcome)
            elif aired:
                add_event(aired, outcome)
    output.about["setups"] = described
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
    time: float | None = None
    for slot in slots:
        end = slot.source.end
        if end is not None and (time is None or not time - LONGEST_OVERLAP_S < end < time):
            time = end
        yield Hypothesis(
            [replace(slot.source, word=slot.word.lower())], time=time, stream=stream, language=language
        )


def with_settings(configs: StreamConfigs, profiles: Profiles, **changes: Any) -> StreamConfigs:
    """Return configs that share the loaded models, with some settings changed for every stream."""
    default, *others = (replace(own, settings=replace(own.settings, **changes)) for own in profiles.all())
    return StreamConfigs(
        Profiles(default, dict(zip(profiles.by_pattern, others, strict=True))), configs.bundles
    )


def describe_config(config: StreamConfig, language: str) -> Json:
    """List the model and the settings that lie behind the `config` of an update in this language."""
    settings, model = config.settings, config.model_for(language)
    return {
        "model": model.name,
        "model_digest": model.digest,
        "device": model.device,
        **{
            name: getattr(settings, name)
            for name in ("preset", "style", "keep_marks", "settle_words", "settle_s")
        },
        "glossary_entries": len(settings.glossary),
        **asdict(config.preset),
    }


def identify_presets(output: SystemOutput, configs: StreamConfigs) -> None:
    """Note which preset wrote a file of updates, whose `config` has only a digest of the settings.

    Each preset is tried with the stream's settings in `configs`, and with its model or a shipped one.
    """
    names, known = set(output.about.get("configs", ())), output.about.get("setups", {})
    if not (unknown := names - known.keys()):
        return
    shipped = [bundle for bundle in shipped_bundles() if any(name.startswith(bundle) for name in unknown)]
    for config, language in {(configs(name), own.language or "") for name, own in output.streams.items()}:
        models = [configs.bundles.model_for(bundle, language) for bundle in shipped]
        languages = {config.settings.language, language} & CONVENTIONS.keys()
        for model, preset, default in product([*models, config.model_for(language)], PRESETS, languages):
            tried = StreamConfig(model, replace(config.settings, preset=preset, language=default))
            if (name := tried.name_for(language)) in unknown:
                output.about.setdefault("setups", {})[name] = {"model": model.name, "preset": preset}
