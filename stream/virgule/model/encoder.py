"""A bundle loaded for inference: its vocabulary, its CTranslate2 encoder and its linear head."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from virgule.core.model import Scores
from virgule.display.loading import add_language
from virgule.errors import SettingsError, quoted
from virgule.features.gate import Gate
from virgule.features.windows import Window
from virgule.model.bundle import Bundle, locate
from virgule.model.device import Device, load_batcher, usable_cores
from virgule.model.manifest import checksum
from virgule.text.labels import Label


class Encoder:
    """A loaded bundle. Threads may share one."""

    def __init__(
        self, model: str | Path | None = None, device: Device = "auto", threads: int | None = None
    ) -> None:
        if threads is not None and not (isinstance(threads, int) and threads > 0):
            raise SettingsError(f"threads must be 1 or more, not {quoted(threads)}")
        bundle = Bundle.read(locate(model))
        manifest = bundle.manifest
        for code, word_lists in bundle.word_lists.items():
            add_language(code, word_lists)
        self.name = f"{manifest.name}-{manifest.version}"
        self.digest = checksum(manifest.to_json())
        self.max_tokens = manifest.max_tokens
        self.labels: Sequence[Label] = bundle.labels
        self.language_ids: Mapping[str, int] = manifest.languages
        self.spellings: Mapping[str, Mapping[str, str]] = bundle.spellings
        self.gate: Gate | None = bundle.gate
        self.tokens = bundle.vocabulary.tokens

        # Windows are too small to split across cores, so each core gets a replica and whole batches.
        self.batcher = load_batcher(bundle, device, replicas=threads or usable_cores())
        self.device: str = self.batcher.network.device

    def score(self, windows: Sequence[Window], /) -> list[Scores]:
        return self.batcher.score(windows)
