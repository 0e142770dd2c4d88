"""What waiting buys: the same words restored with one commit setting after another."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from virgule.config import Profiles
from virgule.errors import InputError
from virgule.messages import Hypothesis
from virgule.pipeline.stream_configs import StreamConfigs
from virgule.replay.replay import as_fed, as_heard, rerun
from virgule.scoring.evaluation import Evaluation, SystemScores, evaluate
from virgule.scoring.pairing import AlignedStream
from virgule.scoring.slots import Slot
from virgule.scoring.transcripts import SystemOutput
from virgule.wire import Json

_PRESET_LIMITS: Json = {"max_words": None, "max_wait_s": None, "confidence": None}
SETTINGS: dict[str, Json] = {
    "--max-words 1": {"preset": "live", "max_words": 1},
    "--max-words 2": {"preset": "live", "max_words": 2},
    "--confidence 0.7": {"preset": "live", "confidence": 0.7},
    "--preset live": {"preset": "live"},
    "--preset careful": {"preset": "careful"},
    "--preset offline": {"preset": "offline"},
}
_SHORTEST_EXCERPT = 500


def sweep(
    evaluation: Evaluation, configs: StreamConfigs, words: int, progress: Callable[[float], None]
) -> list[SystemScores]:
    """Restore about so many words, from the middles of the longest streams, with each of `SETTINGS`.

    Each system that is returned is named after its setting. There are none if nothing could be scored.
    """
    modelled = [
        stream
        for stream in evaluation.system.streams
        if stream.language in configs(stream.name).model_for(stream.language).language_ids
    ]
    modelled.sort(key=lambda stream: -len(stream.alignments[0].pairs))
    chosen = modelled[: max(1, words // _SHORTEST_EXCERPT)]
    heard: list[Hypothesis] = []
    for stream in chosen:
        heard += as_heard(stream.name, middle(_covered(stream), words // len(chosen)), stream.language)
    # They go under the streams' own names, so that an excerpt finds the references that its stream did.
    references = [SystemOutput(reference.name) for reference in evaluation.references]
    for stream in chosen:
        for file, name in stream.references:
            references[file].streams[stream.name] = evaluation.references[file].streams[name]
    systems = []
    for options, changes in SETTINGS.items():
        output = rerun(as_fed(heard), _with_settings(configs, _PRESET_LIMITS | changes))
        output.name = options
        try:
            systems.append(evaluate(output, references, configs.profiles).system)
        except InputError:  # no stream has a model, or the excerpt is too short to find in its reference
            return []
        progress(len(systems) / len(SETTINGS))
    return systems


def sweep_to_json(systems: Sequence[SystemScores]) -> Json | None:
    if not systems:
        return None
    points = [
        {"options": system.output.name, "f1": system.accuracy.f1, "case_f1": system.accuracy.case_f1}
        | vars(system.live)
        for system in systems
    ]
    return {"words": systems[0].output.words, "model": systems[0].output.models, "points": points}


def middle(slots: Sequence[Slot], words: int) -> Sequence[Slot]:
    """So many words from the middle, or all if there are no more."""
    start = max(0, (len(slots) - words) // 2)
    return slots[start : start + words]


def _with_settings(configs: StreamConfigs, changes: Json) -> StreamConfigs:
    """Return configs that share the loaded models, with some settings changed for every stream."""
    profiles = configs.profiles
    default, *others = (replace(own, settings=replace(own.settings, **changes)) for own in profiles.all())
    by_pattern = dict(zip(profiles.by_pattern, others, strict=True))
    return StreamConfigs(Profiles(default, by_pattern), configs.bundles)


def _covered(stream: AlignedStream) -> Sequence[Slot]:
    """The part of a stream that its first reference covers."""
    pairs = stream.alignments[0].pairs
    return stream.slots[pairs[0][1] : pairs[-1][1] + 1]
