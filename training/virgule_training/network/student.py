"""A network together with all that gives its inputs and outputs meaning."""

import io
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from virgule.errors import ModelError
from virgule.features.tokens import Vocabulary
from virgule.model import manifest as files
from virgule.model.bundle import Bundle
from virgule.model.manifest import checksum
from virgule.text.labels import Label
from virgule_training.data.labelling import nearest_label
from virgule_training.network.tagger import Tagger
from virgule_training.network.weights import read_tagger


@dataclass(frozen=True, slots=True)
class Parent:
    """The bundle that a network was read from."""

    name: str
    digest: str
    card: str


@dataclass
class Student:
    tagger: Tagger
    tokenizer_json: str
    unknown_id: int
    languages: list[str]
    labels: list[Label]
    spellings: dict[str, list[str]]
    parent: Parent | None = None
    word_lists: dict[str, str] = field(default_factory=dict)
    """The text of the file of each language that Virgule itself lacks."""

    @cached_property
    def vocabulary(self) -> Vocabulary:
        first = self.tagger.architecture["vocab_size"]
        language_ids = {language: at for at, language in enumerate(self.languages, first)}
        return Vocabulary(self.tokenizer_json, self.unknown_id, language_ids)

    @property
    def max_tokens(self) -> int:
        return int(self.tagger.architecture["max_position_embeddings"])

    def label_id(self, label: Label) -> int:
        """The label's place in the set or, if it is too rare to be there, that of the nearest simpler one."""
        return self._label_ids[nearest_label(label, self._label_ids)]

    @cached_property
    def _label_ids(self) -> dict[Label, int]:
        return {label: self.labels.index(label) for label in self.labels}

    def state_dict(self) -> dict[str, Any]:
        return {
            "architecture": self.tagger.architecture,
            "weights": self.tagger.state_dict(),
            "tokenizer": self.tokenizer_json,
            "unknown_id": self.unknown_id,
            "languages": self.languages,
            "labels": [str(label) for label in self.labels],
            "spellings": self.spellings,
            "parent": self.parent and asdict(self.parent),
            "word_lists": self.word_lists,
        }

    @classmethod
    def from_state_dict(cls, state: dict[str, Any]) -> Self:
        labels, languages = [Label.parse(text) for text in state["labels"]], state["languages"]
        tagger = Tagger(state["architecture"], len(languages), len(labels))
        if "joint.weight" in state["weights"]:
            tagger.add_joint_head()
        if "opener.weight" in state["weights"]:
            tagger.add_opener_head()
        tagger.load_state_dict(state["weights"])
        parent = Parent(**state["parent"]) if state.get("parent") else None
        pieces, word_lists = (state["tokenizer"], state["unknown_id"]), state.get("word_lists", {})
        return cls(tagger, *pieces, languages, labels, state["spellings"], parent, word_lists)

    @classmethod
    def from_bundle(cls, folder: Path) -> Self:
        bundle = Bundle.read(folder)
        manifest, card = bundle.manifest, folder / files.CARD
        head = np.load(io.BytesIO((folder / files.HEAD).read_bytes()), allow_pickle=False)
        try:
            weights = bundle.encoder_files["model.bin"]
            tagger = read_tagger(weights, head, manifest.architecture, len(bundle.labels))
        except (ValueError, LookupError, RuntimeError) as error:
            cause = str(error).partition("\n")[0]
            raise ModelError(f"{folder} cannot be trained further ({cause}); export it again") from None
        return cls(
            tagger,
            (folder / files.TOKENIZER).read_text(encoding="utf-8"),
            manifest.unknown_id,
            sorted(manifest.languages, key=manifest.languages.__getitem__),
            bundle.labels,
            {language: list(forms.values()) for language, forms in bundle.spellings.items()},
            Parent(
                f"{manifest.name} {manifest.version}",
                checksum(manifest.to_json()),
                card.read_text(encoding="utf-8", errors="replace") if card.is_file() else "",
            ),
            bundle.word_lists,
        )
