"""The table of public sources."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Literal

import msgspec

TABLE = Path(__file__).with_name("sources.toml")

Quota = int | str
"""A number of words, or the ids of documents with spaces between them."""


class PublicSource(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One table of `sources.toml`. A file goes through these fields in their order."""

    name: str
    """`LANGUAGE/NAME`, or `LANGUAGE/NAME.VERSION` for another transcript of the same speech."""
    repository: str
    commit: str
    credit: str
    licence: str
    files: str
    """A pattern for whole paths. Files are read in the order of the hashes of its group, or else of these."""
    member: str = ""
    """The pattern of what to read inside a zip or tar file."""
    encoding: str = "utf-8-sig"
    needs: str = ""
    """A file without a match is passed over."""
    body: str = ""
    """Only the matches of this are read, each on a line of its own."""
    edits: tuple[tuple[str, str], ...] = ()
    """Patterns with their replacements."""
    format: Literal["lines", "markup", "json", "csv", "tokens", "rev", "iwslt", "ntrex"] = "lines"
    key: str = ""
    """In `markup`, the tags that start a paragraph. In `json` and `csv`, the field that has the text."""
    id_key: str = ""
    """In `csv`, the field that names each row, if each is a document."""
    strip: str = ""
    """What to take out of each paragraph."""
    labelled: bool = False
    """Speakers are named in capitals, as in `MR. EARNEST:`."""
    tokenised: bool = False
    other_languages: tuple[str, ...] = ()
    """Paragraphs that seem to be in one of these are left out."""
    reject: str = ""
    """A sentence with a match is left out."""
    blocks: bool = False
    """A file has no documents of its own, and is cut into some."""
    loose: bool = False
    """Its lines are unrelated sentences, often sorted, so they are shuffled and each is kept once."""
    dev: Quota = 0
    test: Quota = 0
    aside: int = 0
    """Training starts after this many words, which the shipped bundles have mostly not read either."""
    train: Quota = 5_000_000
    more: int = 0
    """The words after those of `train`, for `NAME-more.train`."""

    @property
    def language(self) -> str:
        return self.name.partition("/")[0]

    @property
    def quotas(self) -> dict[str, Quota]:
        """Each split that it has, in the order in which they are filled."""
        splits = {"dev": self.dev, "test": self.test, "train": self.train, "more": self.more}
        return {split: quota for split, quota in splits.items() if quota}

    def path(self, split: str) -> str:
        name, dot, version = self.name.partition(".")
        return f"{name}{'-more.train' if split == 'more' else '.' + split}{dot}{version}.jsonl.xz"


@cache
def public_files() -> dict[str, tuple[PublicSource, str]]:
    """The source and split of each file that can be built. A table has the keys of the one it is `like`."""
    tables = tomllib.loads(TABLE.read_text(encoding="utf-8"))

    def keys(name: str) -> dict[str, object]:
        own: dict[str, object] = tables[name] | {"name": name}
        return (keys(str(own.pop("like"))) if "like" in own else {}) | own

    sources = msgspec.convert([*map(keys, tables)], list[PublicSource])
    return {source.path(split): (source, split) for source in sources for split in source.quotas}
