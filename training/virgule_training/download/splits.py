"""Dealing a source's documents to its splits, in an order that depends on nothing but their names."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from virgule.wire import Json
from virgule_training.download.cleaning import SENTENCE_GAP, tidy
from virgule_training.download.formats import hashed, read_documents
from virgule_training.download.repository import Repository
from virgule_training.download.sources import PublicSource

_SCORED = ("dev", "test")
_MOST_SCORED_CHARACTERS = 25_000
"""Of one document, so that a dev or test split has several."""
_TELLING_CHARACTERS = 60
"""A sentence as long as this does not recur by chance."""
_WHOLE_SENTENCE = re.compile(r"""[.?!…][\s"”“»‘’')]*$""")


def deal(repository: Repository, source: PublicSource, wanted: Collection[str]) -> Iterator[tuple[str, Json]]:
    """Yield documents with their splits. It reads no further than the `wanted` splits need."""
    if source.format == "ntrex":
        return _ntrex(repository, source)
    quotas = source.quotas
    named = {id: split for split, ids in quotas.items() if isinstance(ids, str) for id in ids.split()}
    counted = {split: words for split, words in quotas.items() if isinstance(words, int)}
    paths = _in_order(repository, source)
    first = [path for path in paths if _id(path) in named]
    rest = [path for path in paths if _id(path) not in named] if counted.keys() & wanted else []
    return _dealt(_documents(repository, first + rest, source), named, counted, source.aside, wanted)


def size(document: Json) -> int:
    return len(document["words"] if "words" in document else document["text"].split())


def _dealt(
    found: Iterable[Json], named: dict[str, str], room: dict[str, int], aside: int, wanted: Collection[str]
) -> Iterator[tuple[str, Json]]:
    """No paragraph of a later split shares a long sentence with a dev or test split."""
    scored: dict[str, str] = {}
    filled = Counter[str]()
    for document in found:
        split = named.get(document["id"])
        if not split:
            unfilled = [name for name, words in room.items() if filled[name] < words]
            if not set(unfilled) & set(wanted):
                return
            split, is_aside, aside = unfilled[0], aside > 0, aside - size(document)
            if is_aside and split not in _SCORED:
                continue
            if split in _SCORED and (end := document["text"].find("\n", _MOST_SCORED_CHARACTERS)) > 0:
                document["text"] = document["text"][:end]
        if "text" in document:
            document["text"] = "\n".join(_unseen(document["text"].split("\n"), split, scored))
        if words := size(document):
            filled[split] += words
            yield split, document


def _unseen(paragraphs: list[str], split: str, scored: dict[str, str]) -> Iterator[str]:
    for paragraph in paragraphs:
        sentences = SENTENCE_GAP.split(paragraph) if scored or split in _SCORED else []
        if all(scored.get(sentence, split) == split for sentence in sentences):
            yield paragraph
            if split in _SCORED:
                scored |= {sentence: split for sentence in sentences if len(sentence) >= _TELLING_CHARACTERS}


def _in_order(repository: Repository, source: PublicSource) -> list[str]:
    matches = filter(None, map(re.compile(source.files).fullmatch, repository.blobs))
    return [match[0] for match in sorted(matches, key=lambda match: hashed(match[match.lastindex or 0]))]


def _documents(repository: Repository, paths: list[str], source: PublicSource) -> Iterator[Json]:
    """Files that hold several documents are few, and their documents are shuffled together."""
    files = zip(paths, repository.read(paths), strict=True)
    documents = (document for path, content in files for document in read_documents(path, content, source))
    shuffled = source.blocks or source.id_key
    return iter(sorted(documents, key=lambda document: hashed(document["id"]))) if shuffled else documents


def _ntrex(repository: Repository, source: PublicSource) -> Iterator[tuple[str, Json]]:
    """News articles without headlines: a third each for test and dev, and other thirds in `ca` and `gl`."""
    contents = repository.read(["DOCUMENT_IDS.tsv", *_in_order(repository, source)])
    names, lines = (content.decode("utf-8-sig").removesuffix("\n").split("\n") for content in contents)
    articles = defaultdict(list)
    for name, line in zip(names, lines, strict=True):
        articles[name.strip()].append(tidy(line))
    for place, name in enumerate(sorted(articles, key=hashed)):
        thirds = ("dev", "test", "") if source.language in ("ca", "gl") else ("test", "dev", "")
        if split := thirds[(hashed(name) if thirds[0] == "dev" else place) % 3]:
            yield split, {"id": name, "text": " ".join(filter(_WHOLE_SENTENCE.search, articles[name][1:]))}


def _id(path: str) -> str:
    return Path(path).name.partition(".")[0]
