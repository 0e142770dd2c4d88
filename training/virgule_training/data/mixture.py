"""Drawing passages at random from weighted sources."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from random import Random

from virgule.errors import InputError
from virgule_training.data.document import Document
from virgule_training.data.labelling import LabelledWord, label_words
from virgule_training.data.schemes import relabel, restyle
from virgule_training.recipe import ModelSettings, Source

_ATTEMPTS = 1000
_SIGNS = {"?": "[?¿]", "!": "[!¡]", ":": r":(?![\w/])"}


class Corpus:
    """One source's documents, in memory, to be labelled as `model` says."""

    def __init__(self, source: Source, documents: list[Document], model: ModelSettings) -> None:
        self.source = source
        self.documents = [restyle(document, source.language, model) for document in documents]
        self.model = model
        self.timed = source.times and any(document.times for document in self.documents)
        self._ends = list(accumulate(len(document.tokens) for document in self.documents))
        self._places_of: dict[str, list[tuple[Document, int]]] = {}

    def __len__(self) -> int:
        return self._ends[-1]

    def passage(self, random: Random, length: int, *, near: str = "", further: int = 0) -> list[LabelledWord]:
        """About `length` words that end anywhere, or just after a mark of `near`, and `further` more."""
        for _ in range(_ATTEMPTS):
            if places := self._marked(near):
                document, end = random.choice(places)
                end += random.randint(1, 6)
            else:
                document, end = self.place(random)
            end = min(end + 2 + further, len(document.tokens))
            if words := self.label(document, range(max(0, end - length - further), end)):
                return words
        raise InputError(f"{self.source.path} has marks and tags but next to no words")

    def label(self, document: Document, span: range) -> list[LabelledWord]:
        return relabel(label_words(document, span, self.source.language), self.model)

    def token_counts(self) -> Counter[str]:
        """Where no document has capitals to trust, the tokens are counted in lower case."""
        counts: Counter[str] = Counter()
        for document in self.documents:
            counts.update(document.tokens if document.cased else ())
        for document in () if counts else self.documents:
            counts.update(map(str.lower, document.tokens))
        return counts

    def place(self, random: Random) -> tuple[Document, int]:
        """Any token, all being equally likely."""
        position = random.randrange(len(self))
        at = bisect_right(self._ends, position)
        return self.documents[at], position - (self._ends[at - 1] if at else 0)

    def _marked(self, marks: str) -> list[tuple[Document, int]]:
        if marks and marks not in self._places_of:
            has_mark = re.compile("|".join(_SIGNS[mark] for mark in marks)).search
            places = self._places_of.setdefault(marks, [])
            for document in self.documents:
                marked = set(filter(has_mark, set(document.tokens)))
                places += ((document, at) for at, token in enumerate(document.tokens) if token in marked)
        return self._places_of.get(marks, [])


def choose(corpora: Sequence[Corpus], random: Random) -> Corpus:
    return random.choices(corpora, [corpus.source.weight for corpus in corpora])[0]
