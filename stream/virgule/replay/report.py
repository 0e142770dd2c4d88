"""What a replay has to tell: records that it refused, and where its text is not what went on air."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from virgule.errors import quoted
from virgule.kafka.history import Notice
from virgule.messages import Update
from virgule.pipeline.stream_configs import StreamConfigs
from virgule.records import Rejection
from virgule.replay.comparison import CAUSES, Comparison, Difference
from virgule.replay.replay import Replayed, ReplayOutcome
from virgule.replay.setups import note_setup
from virgule.scoring.metrics import detection, kappa
from virgule.wire import Json

_KEPT_DIFFERENCES = 1000
_TOLD_FOR_SETTINGS = 10
"""Other settings are chosen in order to differ, so a few examples will do."""


class ReplayReport:
    """Tells of rejections and differences as a replay finds them, and sums them up when it is closed."""

    def __init__(self, configs: StreamConfigs, tell: Callable[[str], None]) -> None:
        self.refused = 0
        self._configs, self._tell = configs, tell
        self._comparison = Comparison()
        self._words = self._told_for_settings = 0
        self._used: dict[str, Json] = {}
        self._differences: list[Difference] = []
        self._notices: list[str] = []

    def updates(self, batches: Iterable[Sequence[ReplayOutcome]]) -> Iterator[Update]:
        """Take note of a replay's outcomes, and pass on the updates that it made."""
        for outcomes in batches:
            for outcome in outcomes:
                if isinstance(outcome, Replayed):
                    yield (update := outcome.update)
                    self._words += len(update.committed)
                    note_setup(self._used, update, self._configs)
                elif isinstance(outcome, Rejection):
                    self.refused += 1
                    self._tell(str(outcome))
                elif isinstance(outcome, Notice):
                    self._notices.append(outcome.text)
                    self._tell(f"Warning: {outcome.text}")
            self._note(self._comparison.add(outcomes))

    def close(self) -> None:
        comparison = self._comparison
        self._note(comparison.finish())
        if not self._words:
            self._tell("Warning: there were no words to replay; check the range and --stream")
        elif comparison.live_configs:
            compared, places = comparison.marks.total(), comparison.causes.total()
            verdict = f"differ at {places:,} place{'s' * (places > 1)}" if places else "are the same"
            rest = f" {comparison.uncompared:,} more are on one side only." if comparison.uncompared else ""
            self._tell(f"{compared:,} words were compared with what went on air, and {verdict}.{rest}")
        for cause, count in comparison.causes.most_common():
            configs = ", ".join(sorted(comparison.live_configs)), ", ".join(sorted(self._used))
            detail = " (it ran {}, and the replay {})".format(*configs) if cause == "settings" else ""
            self._tell(f"  {count:,} {cause}: {CAUSES[cause]}{detail}")

    def to_json(self) -> Json:
        """The counts and the first differences. `f1` and `kappa` take what went on air as the reference."""
        comparison = self._comparison
        return {
            "f1": detection(comparison.marks).f1,
            "kappa": kappa(comparison.marks),
            "words": self._words,
            "compared_words": comparison.marks.total(),
            "uncompared_words": comparison.uncompared,
            "refused_records": self.refused,
            "causes": dict(comparison.causes),
            "differences": [difference._asdict() for difference in self._differences],
            "live_configs": sorted(comparison.live_configs),
            "setups": self._used,
            "notices": self._notices,
        }

    def _note(self, differences: Iterable[Difference]) -> None:
        for difference in differences:
            if len(self._differences) < _KEPT_DIFFERENCES:
                self._differences.append(difference)
            self._told_for_settings += difference.cause == "settings"
            if difference.cause != "settings" or self._told_for_settings <= _TOLD_FOR_SETTINGS:
                stream, offset, time, live, replayed, cause = difference
                place = f"{quoted(stream)} at {time:.1f} s, offset {offset}"
                self._tell(f"{place}: on air {live!r}, replayed {replayed!r} ({cause})")
