"""A bundle's table of contents. docs/bundles.md describes the format."""

import hashlib
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, Self

import orjson

from virgule.errors import ModelError

FORMAT_VERSION = 2
"""Version 2 added the gate. A bundle that has none is still written as version 1."""

MANIFEST = "manifest.json"
TOKENIZER = "tokenizer.json"
LABELS = "labels.json"
HEAD = "head.npz"
GATE = "gate.npz"
ENCODER_CONFIG = "config.json"
ENCODER_VOCABULARY = "vocabulary.json"
CARD = "README.md"


@dataclass(frozen=True, slots=True)
class Manifest:
    """What `manifest.json` holds."""

    name: str
    version: str
    languages: dict[str, int]
    """Each language, with the token that opens its windows."""
    unknown_id: int
    max_tokens: int
    """The longest window that the model was trained on."""
    weights: list[str]
    """Files that, joined in this order, are CTranslate2's `model.bin`."""
    architecture: dict[str, Any]
    """The encoder's shape, as arguments for transformers' `BertConfig`."""
    sha256: dict[str, str]
    """The checksum of every file but the manifest and the card."""
    format_version: int = 1

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / MANIFEST
        try:
            record = orjson.loads(path.read_bytes())
            if record["format_version"] > FORMAT_VERSION:
                raise ModelError(f"{folder} was made by a later Virgule; upgrade to use it")
            manifest = cls(**{field.name: record[field.name] for field in fields(cls)})
            manifest._check()
        except FileNotFoundError:
            raise ModelError(f"{folder} is not a bundle: it has no {MANIFEST}; check --model") from None
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise ModelError(f"{path} is damaged ({error!r}); copy or install the bundle again") from None
        return manifest

    def _check(self) -> None:
        if missing := {TOKENIZER, LABELS, HEAD, ENCODER_CONFIG, ENCODER_VOCABULARY, *self.weights} - set(
            self.sha256
        ):
            raise ValueError(f"no checksum for {min(missing)}")
        if any(Path(name).name != name for name in self.sha256):
            raise ValueError("it names a file outside the bundle")
        rows = self.architecture["vocab_size"] + len(self.languages)
        ids = [self.unknown_id, *self.languages.values()]
        if not self.languages or not all(isinstance(token, int) and 0 <= token < rows for token in ids):
            raise ValueError("a token id is out of range")
        if self.max_tokens != self.architecture["max_position_embeddings"]:
            raise ValueError("max_tokens does not match the encoder")

    def to_json(self) -> bytes:
        return orjson.dumps(asdict(self), option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
