"""The network that is trained."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from transformers import BertConfig, BertModel

from virgule.features.timing import PAUSES, STRETCHES, TURNS
from virgule.text.casing import Case
from virgule.text.labels import Opener
from virgule_training.data.schemes import JOINT_CLASSES
from virgule_training.network import fused
from virgule_training.network.encoders import POSITIONS, TYPES, WORDS, Pretrained

_NEW_LABEL_LOGIT = -4.0


class Heads(NamedTuple):
    marks: Tensor
    cases: Tensor
    joint: Tensor | None
    openers: Tensor | None


class Tagger(nn.Module):
    """A BERT-shaped encoder that also reads timing features, with one linear head for marks and case.

    The word embeddings stay frozen, so that words unseen in training keep their place among the rest.
    Language tokens take the ids just past the vocabulary.
    """

    def __init__(self, architecture: dict[str, Any], languages: int, labels: int) -> None:
        super().__init__()
        self.architecture = architecture
        self.labels = labels
        config = BertConfig(
            **architecture,
            type_vocab_size=1,
            hidden_dropout_prob=0.0,
            attention_probs_dropout_prob=0.0,
        )
        self.bert = BertModel(config, add_pooling_layer=False)
        self.bert.embeddings.word_embeddings.requires_grad_(False)
        width = config.hidden_size
        self.language = nn.Parameter(torch.zeros(languages, width))
        self.pause = nn.Parameter(torch.zeros(PAUSES, width))
        self.stretch = nn.Parameter(torch.zeros(STRETCHES, width))
        self.turn = nn.Parameter(torch.zeros(TURNS, width))
        self.head = nn.Linear(width, labels + len(Case))
        self.joint: nn.Linear | None = None
        self.opener: nn.Linear | None = None

    @classmethod
    def from_pretrained(cls, encoder: Pretrained, languages: int, labels: int, max_tokens: int) -> "Tagger":
        weights = encoder.weights | {POSITIONS: encoder.weights[POSITIONS][:max_tokens]}
        sizes = {"vocab_size": len(weights[WORDS]), "max_position_embeddings": len(weights[POSITIONS])}
        tagger = cls(encoder.architecture | sizes, languages, labels)
        tagger.bert.load_state_dict(weights)
        tagger.language.data[:] = weights[WORDS][encoder.start_id]
        return tagger

    def forward(self, tokens: Tensor, timings: Tensor, mask: Tensor) -> Heads:
        """Logits at every token. Each row starts with its language token."""
        words = self.bert.embeddings.word_embeddings
        language = self.language[tokens[:, :1] - words.num_embeddings]
        embedded = torch.cat([language, words(tokens[:, 1:])], dim=1)
        embedded = embedded + nn.functional.embedding(timings, self._timing_offsets())
        if fused.is_large_gpu_batch(tokens):
            hidden = fused.encode(self.bert, embedded, mask)
        else:
            hidden = self.bert(inputs_embeds=embedded, attention_mask=mask).last_hidden_state
        with torch.autocast(hidden.device.type, enabled=False):
            logits = self.head(hidden.float())
            joint = self.joint(hidden.float()) if self.joint else None
            openers = self.opener(hidden.float()) if self.opener else None
        return Heads(logits[..., : self.labels], logits[..., self.labels :], joint, openers)

    def set_dropout(self, rate: float) -> None:
        for module in self.modules():
            if isinstance(module, nn.Dropout):
                module.p = rate

    def add_joint_head(self) -> None:
        """One softmax over marks and capitals together, for the 12-class scores. It is not exported."""
        self.joint = nn.Linear(self.head.in_features, JOINT_CLASSES)

    def add_opener_head(self) -> None:
        """A softmax over the `¿` or `¡` in front of a word. It starts out saying that there is none."""
        self.opener = nn.Linear(self.head.in_features, len(Opener))
        nn.init.zeros_(self.opener.weight)
        self.opener.bias.data[Opener.NONE + 1 :] = _NEW_LABEL_LOGIT

    def add_languages(self, count: int) -> None:
        """Each starts as the mean of the known ones."""
        known = self.language.detach()
        self.language = nn.Parameter(torch.cat([known, known.mean(0).expand(count, -1)]))

    def add_labels(self, like: Sequence[int]) -> None:
        """Each starts as a rare variant of a known label, so that the output is as it was until it learns."""
        rows = [*range(self.labels), *like, *range(self.labels, self.head.out_features)]
        weight, bias = self.head.weight.detach()[rows], self.head.bias.detach()[rows]
        bias[self.labels : self.labels + len(like)] += _NEW_LABEL_LOGIT
        self.labels += len(like)
        self.head = nn.Linear(self.head.in_features, len(rows))
        self.head.load_state_dict({"weight": weight, "bias": bias})

    def replace_words(self, table: Tensor) -> None:
        self.bert.embeddings.word_embeddings = nn.Embedding.from_pretrained(table, freeze=True)
        self.architecture = self.architecture | {"vocab_size": len(table)}

    def token_table(self) -> Tensor:
        """Every token's embedding, the languages' included."""
        return torch.cat([self.bert.get_parameter(WORDS), self.language])

    def timing_table(self) -> Tensor:
        """The token-type table that does the work of the three timing embeddings."""
        return self._timing_offsets() + self.bert.get_parameter(TYPES)

    def _timing_offsets(self) -> Tensor:
        """One row for each timing feature, in the order of `timing.fold`."""
        grid = self.pause[:, None, None] + self.stretch[None, :, None] + self.turn[None, None, :]
        return grid.flatten(0, 2)
