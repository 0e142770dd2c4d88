"""What waiting buys: the same words restored with one commit setting after another."""

from collections.abc import Callable, Sequence

from virgule.config import Profiles
from virgule.pipeline.stream_configs import StreamConfigs
from virgule.replay.rerun import as_fed, as_heard, rerun, with_settings
from virgule.scoring.evaluation import score
from virgule.scoring.pairing import Paired, pair_up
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
    streams: Sequence[Paired],
    references: Sequence[SystemOutput],
    setups: StreamConfigs,
    profiles: Profiles,
    words: int,
    progress: Callable[[float], None],
) -> Json | None:
    """On about so many words, from the middles of the longest streams. None if no stream has a model."""
    modelled = [it for it in streams if it.language in setups(it.name).model_for(it.language).language_ids]
    chosen = sorted(modelled, key=lambda it: -len(it.matches[0].pairs))[: max(1, words // _SHORTEST_EXCERPT)]
    if not chosen:
        return None
    heard = [
        hypothesis
        for stream in chosen
        for hypothesis in as_heard(stream.name, _middle(stream, words // len(chosen)), stream.language)
    ]
    # Under the streams' own names, so that an excerpt finds the references that its stream did.
    own = [SystemOutput(it.name) for it in references]
    for stream in chosen:
        for file, name in stream.subject:
            own[file].streams[stream.name] = references[file].streams[name]
    points = []
    for options, changes in SETTINGS.items():
        version = rerun(as_fed(heard), with_settings(setups, profiles, **_PRESET_LIMITS | changes))
        if not (paired := pair_up(version, own, profiles).streams):
            return None
        figures = score(paired)
        points.append(
            {"options": options, "f1": figures["f1"], "case_f1": figures["case_f1"], **figures["live"]}
        )
        progress(len(points) / len(SETTINGS))
    return {
        "words": len(heard),
        "model": setups(chosen[0].name).model_for(chosen[0].language).name,
        "points": points,
    }


def middle(slots: Sequence[Slot], words: int) -> Sequence[Slot]:
    start = max(0, (len(slots) - words) // 2)
    return slots[start : start + words]


def _middle(stream: Paired, words: int) -> Sequence[Slot]:
    """Of the part that the reference covers."""
    pairs = stream.matches[0].pairs
    return middle(stream.slots[pairs[0][1] : pairs[-1][1] + 1], words)
