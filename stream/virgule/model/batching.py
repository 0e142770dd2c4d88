"""How windows are grouped into calls of the encoder: one way for a CPU, and another for a GPU."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple, Self

import ctranslate2
import numpy as np
from numpy.typing import NDArray

from virgule.core.model import Scores
from virgule.errors import ModelError
from virgule.features.timing import TIMING_FEATURES
from virgule.features.windows import Window, padded_length
from virgule.model import cuda
from virgule.model.head import Head

_TOKEN_TYPES = frozenset(range(TIMING_FEATURES))
_CACHED_ACTIVATIONS = 384 * 384
"""Tokens times width. A batch whose activations outgrow a core's cache costs more for each window."""
_OUT_OF_MEMORY = ("out of memory", "CUBLAS_STATUS_ALLOC_FAILED")


class PaddedBatch(NamedTuple):
    """Windows padded to one width, in the form that CTranslate2 takes."""

    windows: Sequence[Window]
    ids: NDArray[np.int32]
    lengths: NDArray[np.int32]
    token_types: list[tuple[int, ...]]

    @classmethod
    def of(cls, windows: Sequence[Window], max_tokens: int) -> Self:
        lengths = [len(window.tokens) for window in windows]
        width = min(padded_length(max(lengths)), max_tokens)
        ids, token_types = [], []
        for tokens, timings, _ in windows:
            # CTranslate2 silently reads past its table if a token type is missing or out of range.
            if len(timings) != len(tokens) or not _TOKEN_TYPES.issuperset(timings):
                raise ValueError("a window needs one timing feature in range for each token")
            padding = (0,) * (width - len(tokens))
            ids.append(tokens + padding)
            token_types.append(timings + padding)
        return cls(windows, np.array(ids, np.int32), np.array(lengths, np.int32), token_types)


class Batcher(ABC):
    """Scores windows in batches of at most `batch_tokens`, which it lowers if memory runs out."""

    batch_tokens: int

    def __init__(self, network: ctranslate2.Encoder, head: Head, max_tokens: int) -> None:
        self.network, self.head, self.max_tokens = network, head, max_tokens

    def score(self, windows: Sequence[Window]) -> list[Scores]:
        order = sorted(range(len(windows)), key=lambda at: len(windows[at].tokens))
        scores = dict(zip(order, self._score_by_length([windows[at] for at in order]), strict=True))
        return [scores[at] for at in range(len(windows))]

    @abstractmethod
    def _score_by_length(self, windows: Sequence[Window]) -> Iterator[Scores]:
        """Yield the scores of windows that are sorted from the shortest to the longest."""

    def forward(self, batch: PaddedBatch) -> ctranslate2.StorageView:
        """Run the encoder. Its output stays on its device."""
        ids, lengths = map(ctranslate2.StorageView.from_array, (batch.ids, batch.lengths))
        return self.network.forward_batch(ids, lengths, token_type_ids=batch.token_types).last_hidden_state


class EqualLengthBatcher(Batcher):
    """Batching for a CPU, which gives a window the same scores to the bit whatever it is batched with.

    With int8 weights, a window's scores move with its padding and with the other rows of a ragged batch.
    So each window is padded by its own length alone, only equal lengths share a batch, and the head
    multiplies word by word.
    """

    def __init__(self, network: ctranslate2.Encoder, head: Head, max_tokens: int, replicas: int) -> None:
        super().__init__(network, head, max_tokens)
        self.batch_tokens = max(256, _CACHED_ACTIVATIONS // head.width)
        self._replicas = replicas
        self._pool = ThreadPoolExecutor(replicas, "virgule-model")

    def _score_by_length(self, windows: Sequence[Window]) -> Iterator[Scores]:
        batches = []
        for length, group in groupby(windows, lambda window: padded_length(len(window.tokens))):
            equals = list(group)
            size = max(1, min(self.batch_tokens // length, -(-len(windows) // self._replicas)))
            batches += [equals[start : start + size] for start in range(0, len(equals), size)]
        run = self._pool.map if len(batches) > 1 and self._replicas > 1 else map
        for scores in run(self._score_batch, batches):
            yield from scores

    def _score_batch(self, windows: Sequence[Window]) -> list[Scores]:
        try:
            states = np.asarray(self.forward(PaddedBatch.of(windows, self.max_tokens)))
        except RuntimeError as error:
            raise ModelError(f"the model failed on cpu: {error}") from None
        width = states.shape[1]
        places = [row * width + at for row, window in enumerate(windows) for at in window.positions]
        return _by_window(self.head.row_by_row(states.reshape(-1, states.shape[2])[places]), windows)


class PaddedBatcher(Batcher):
    """Batching for a GPU, where a call costs more than its padding, and the host's work more than both.

    Windows of all lengths share a batch. One thread waits for the GPU and copies back the tokens that the
    head reads. Meanwhile the caller's thread prepares the next batch, and runs the head on the last.
    """

    batch_tokens = 16_384

    def __init__(self, network: ctranslate2.Encoder, head: Head, max_tokens: int) -> None:
        super().__init__(network, head, max_tokens)
        self._device_thread = ThreadPoolExecutor(1, "virgule-model")

    def _score_by_length(self, windows: Sequence[Window]) -> Iterator[Scores]:
        parts = list(self._parts(windows))
        run = self._device_thread.map if len(parts) > 1 else map
        batches = (PaddedBatch.of(part, self.max_tokens) for part in parts)
        for part, states in zip(parts, run(self._word_states, batches), strict=True):
            yield from _by_window(self.head(states.astype(np.float32)), part)

    def _parts(self, windows: Sequence[Window]) -> Iterator[Sequence[Window]]:
        if windows:
            size = max(1, self.batch_tokens // padded_length(len(windows[-1].tokens)))
            yield from (windows[start : start + size] for start in range(0, len(windows), size))

    def _word_states(self, batch: PaddedBatch) -> NDArray[np.floating]:
        """Return the encoder's output at each position of each window, in the device's precision."""
        try:
            return _gather(self.forward(batch), batch.windows)
        except RuntimeError as error:
            if len(batch.windows) == 1 or not any(sign in str(error) for sign in _OUT_OF_MEMORY):
                raise ModelError(f"the model failed on {self.network.device}: {error}") from None
        with suppress(RuntimeError):  # CUDA keeps the error, and the thread's next call fails on it
            self.forward(PaddedBatch.of(batch.windows[:1], self.max_tokens))
        half = len(batch.windows) // 2
        self.batch_tokens = min(self.batch_tokens, batch.ids[:half].size)
        halves = (
            PaddedBatch.of(part, self.max_tokens) for part in (batch.windows[:half], batch.windows[half:])
        )
        return np.concatenate([self._word_states(smaller) for smaller in halves])


def _by_window(scores: Scores, windows: Sequence[Window]) -> list[Scores]:
    edges = accumulate((len(window.positions) for window in windows), initial=0)
    return [scores[start:stop] for start, stop in pairwise(edges)]


def _gather(states: ctranslate2.StorageView, windows: Sequence[Window]) -> NDArray[np.floating]:
    """Fetch the rows at the windows' positions, with one copy for each run of windows of similar length."""
    rows = []
    start = 0
    for _, group in groupby(windows, lambda window: padded_length(len(window.tokens))):
        positions = [window.positions for window in group]
        which = np.repeat(np.arange(len(positions)), [len(own) for own in positions])
        where = np.array([position for own in positions for position in own])
        run, tokens = range(start, start + len(positions)), range(int(where.min()), int(where.max()) + 1)
        if states.device == "cuda":
            block = cuda.copy_to_host(states, run, tokens)
        else:
            block = np.asarray(states)[run.start : run.stop, tokens.start : tokens.stop]
        rows.append(block[which, where - tokens.start])
        start = run.stop
    return np.concatenate(rows)
