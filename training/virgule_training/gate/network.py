"""The gate in PyTorch. `virgule.model.gate` computes the same from the arrays that this exports."""

from collections.abc import Mapping

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from virgule.features.gate import WORDS_AFTER, WORDS_BEFORE, Outcome
from virgule.features.timing import PAUSES, STRETCHES, TURNS
from virgule.text.casing import Case

TOKEN_WIDTH, WORD_WIDTH, FIRST_WIDTH, SECOND_WIDTH = 48, 64, 256, 128
_THRESHOLD = 0.92
_MATRICES = ("word", "first", "second", "output")


class TrainableGate(nn.Module):
    """Embeddings for a word and its neighbours, laid side by side, and three dense layers over them."""

    def __init__(self, encoder_tokens: Tensor, languages: int) -> None:
        """The token embeddings start as the principal components of the encoder's."""
        super().__init__()
        centred = encoder_tokens - encoder_tokens.mean(dim=0)
        components = centred @ torch.linalg.eigh(centred.T @ centred).eigenvectors[:, -TOKEN_WIDTH:]
        self.tokens = nn.Parameter(0.5 * components / components.std(dim=0).clamp(min=1e-6))
        self.word = nn.Linear(2 * self.tokens.shape[1], WORD_WIDTH, bias=False)
        self.pause, self.stretch, self.turn = (
            nn.Parameter(0.2 * torch.randn(size, WORD_WIDTH)) for size in (PAUSES, STRETCHES, TURNS)
        )
        self.first = nn.Linear((WORDS_BEFORE + 1 + WORDS_AFTER) * WORD_WIDTH, FIRST_WIDTH, bias=False)
        self.first_biases = nn.Parameter(torch.zeros(languages, FIRST_WIDTH))
        self.second = nn.Linear(FIRST_WIDTH, SECOND_WIDTH)
        self.output = nn.Linear(SECOND_WIDTH, len(Outcome) + len(Case))
        self.thresholds = [_THRESHOLD, _THRESHOLD]

    def embed(self, tokens: Tensor) -> Tensor:
        """A vector for each row of `tokens`, which is a word's ids, padded in front with -1."""
        is_token = tokens >= 0
        starts = is_token.sum(dim=1).cumsum(dim=0) - is_token.sum(dim=1)
        mean = nn.functional.embedding_bag(tokens[is_token], self.tokens, starts)
        return self.word.forward(torch.cat([mean, self.tokens.index_select(0, tokens[:, -1])], dim=1))

    def timing_table(self) -> Tensor:
        return (self.pause[:, None, None] + self.stretch[None, :, None] + self.turn).flatten(0, 2)

    def forward(self, spans: Tensor, languages: Tensor) -> tuple[Tensor, Tensor]:
        """Return the log-probabilities of outcomes and cases, given the vectors around each word."""
        hidden = (self.first(spans.flatten(1)) + self.first_biases.index_select(0, languages)).relu()
        outcomes, cases = self.output(self.second(hidden).relu()).split([len(Outcome), len(Case)], dim=1)
        return outcomes.log_softmax(dim=1), cases.log_softmax(dim=1)

    def arrays(self) -> dict[str, NDArray[np.floating]]:
        parts = {name: getattr(self, name).weight.T.half() for name in _MATRICES}
        parts |= {"tokens": self.tokens.half(), "timings": self.timing_table()}
        parts |= {"first_biases": self.first_biases, "second_bias": self.second.bias}
        parts |= {"output_bias": self.output.bias}
        arrays = {name: part.detach().contiguous().numpy() for name, part in parts.items()}
        return {"thresholds": np.array(self.thresholds)} | arrays

    @torch.no_grad()
    def take(self, arrays: Mapping[str, NDArray[np.floating]], rows: Mapping[int, int]) -> None:
        """The reverse of `arrays`. `rows` has, for each token that they know, its row in their table."""
        stored = {name: torch.tensor(array).float() for name, array in arrays.items()}
        for name in _MATRICES:
            getattr(self, name).weight[:] = stored[name].T
        self.second.bias[:], self.output.bias[:] = stored["second_bias"], stored["output_bias"]
        self.tokens[list(rows)] = stored["tokens"][list(rows.values())]
        self.first_biases[:] = stored["first_biases"].mean(0)
        self.first_biases[: len(stored["first_biases"])] = stored["first_biases"]
        grid = stored["timings"].view(PAUSES, STRETCHES, TURNS, -1)
        self.pause[:] = grid[:, 0, 0]
        self.stretch[:], self.turn[:] = grid[0, :, 0] - grid[0, 0, 0], grid[0, 0] - grid[0, 0, 0]
        self.thresholds = arrays["thresholds"].tolist()
