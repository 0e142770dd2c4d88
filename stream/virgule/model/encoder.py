"""The model at run time: a CTranslate2 encoder and a linear head.

With int8 weights, a window's scores move with the padding and the other rows of a ragged batch. So each
window is padded by its own length alone, only equal lengths share a batch, and the head runs window by
window. The scores are then the same to the bit however the windows are batched.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ctranslate2
import numpy as np
from numpy.typing import NDArray

from virgule.core.config import Scores
from virgule.errors import ModelError, SettingsError, quoted
from virgule.features.timing import TIMING_FEATURES
from virgule.features.windows import Window, padded_length
from virgule.model.bundle import Bundle, locate
from virgule.model.device import Device, load_encoder, usable_cores
from virgule.model.manifest import checksum
from virgule.text.labels import Label

Timings = tuple[int, ...]

# On a CPU, a batch of a few windows is the cheapest per window: larger ones measured slower.
_BATCH_TOKENS = {"cpu": 256, "cuda": 32_768}


class Encoder:
    """A loaded bundle. Threads may share one."""

    def __init__(
        self, model: str | Path | None = None, device: Device = "auto", threads: int | None = None
    ) -> None:
        if threads is not None and not (isinstance(threads, int) and threads > 0):
            raise SettingsError(f"threads must be 1 or more, not {quoted(threads)}")
        bundle = Bundle.read(locate(model))
        manifest = bundle.manifest
        self.name = f"{manifest.name}-{manifest.version}"
        self.digest = checksum(manifest.to_json())
        self.max_tokens = manifest.max_tokens
        self.labels: Sequence[Label] = bundle.labels
        self.language_ids: Mapping[str, int] = manifest.languages
        self.spellings: Mapping[str, Mapping[str, str]] = bundle.spellings
        self._vocabulary = bundle.vocabulary
        self._weight, self._bias = np.ascontiguousarray(bundle.head_weight.T), bundle.head_bias

        # Windows are too small to split across cores, so each core gets a replica and whole batches.
        replicas = threads or usable_cores()
        self._encoder = load_encoder(bundle.encoder_files, device, replicas)
        self.device: str = self._encoder.device
        self._replicas = replicas if self.device == "cpu" else 1
        self._batch_tokens = _BATCH_TOKENS[self.device]
        self._pool = ThreadPoolExecutor(self._replicas, "virgule-model")

    def tokens(self, spoken: str, /) -> tuple[int, ...]:
        return self._vocabulary.tokens(spoken)

    def score(self, windows: Sequence[Window], /) -> list[Scores]:
        batches = list(self._batches(windows))
        run = self._pool.map if len(batches) > 1 and self._replicas > 1 else map
        scores: dict[int, Scores] = {}
        results = run(self._score_batch, ([windows[at] for at in batch] for batch in batches))
        for batch, rows in zip(batches, results, strict=True):
            scores.update(zip(batch, rows, strict=True))
        return [scores[at] for at in range(len(windows))]

    def _batches(self, windows: Sequence[Window]) -> Iterator[list[int]]:
        by_length = defaultdict(list)
        for at, window in enumerate(windows):
            by_length[padded_length(len(window.tokens))].append(at)
        for length, places in by_length.items():
            size = max(1, min(self._batch_tokens // length, -(-len(windows) // self._replicas)))
            yield from (places[start : start + size] for start in range(0, len(places), size))

    def _score_batch(self, windows: Sequence[Window]) -> list[Scores]:
        try:
            hidden = self.encode(windows)
        except RuntimeError as error:
            if "out of memory" not in str(error) or len(windows) == 1:
                raise ModelError(f"the model failed on {self.device}: {error}") from None
            half = len(windows) // 2
            self._batch_tokens = min(self._batch_tokens, half * padded_length(len(windows[0].tokens)))
            return self._score_batch(windows[:half]) + self._score_batch(windows[half:])
        return [
            self._head(rows[list(window.positions)]) for rows, window in zip(hidden, windows, strict=True)
        ]

    def encode(self, windows: Sequence[Window]) -> NDArray[np.float32]:
        """The encoder's output for windows of one padded length."""
        hidden = self.forward(*self.inputs(windows))
        if self.device != "cpu":
            hidden = hidden.to(ctranslate2.DataType.float32).to_device(ctranslate2.Device.cpu)
        return np.array(hidden, np.float32)

    def inputs(self, windows: Sequence[Window]) -> tuple[NDArray[np.int32], NDArray[np.int32], list[Timings]]:
        """Dense token ids, their lengths, and the cues."""
        width = min(padded_length(len(windows[0].tokens)), self.max_tokens)
        tokens, timings = [], []
        for window in windows:
            # CTranslate2 reads past its table, without a word, if a token type is missing or out of range.
            if (
                len(window.timings) != len(window.tokens)
                or not 0 <= min(window.timings) <= max(window.timings) < TIMING_FEATURES
            ):
                raise ValueError("a window needs one cue in range for each token")
            padding = (0,) * (width - len(window.tokens))
            tokens.append(window.tokens + padding)
            timings.append(window.timings + padding)
        return np.array(tokens, np.int32), np.array([len(it.tokens) for it in windows], np.int32), timings

    def forward(
        self, ids: NDArray[np.int32], lengths: NDArray[np.int32], timings: list[Timings]
    ) -> ctranslate2.StorageView:
        views = (ctranslate2.StorageView.from_array(array) for array in (ids, lengths))
        return self._encoder.forward_batch(*views, token_type_ids=timings).last_hidden_state

    def _head(self, hidden: NDArray[np.float32]) -> Scores:
        logits = hidden @ self._weight + self._bias
        for part in (logits[:, : len(self.labels)], logits[:, len(self.labels) :]):
            part -= part.max(axis=1, keepdims=True)
            np.exp(part, out=part)
            part /= part.sum(axis=1, keepdims=True)
        return logits
