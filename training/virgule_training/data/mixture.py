"""Drawing passages at random from weighted sources."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from random import Random

from virgule.errors import InputError
from virgule.formats.transcripts.corpus import Document
from virgule_training.data.labelling import LabelledWord, label_words
from virgule_training.data.schemes import relabel, restyle
from virgule_training.recipe import ModelSettings, Source

_ATTEMPTS = 1000


class Corpus:
    """One source's documents, in memory, to be labelled as `model` says."""

    def __init__(self, source: Source, documents: list[Document], model: ModelSettings) -> None:
        self.source = source
        self.documents = [restyle(document, source.language, model) for document in documents]
        self.model = model
        self.timed = source.times and any(document.times for document in self.documents)
        self._ends = list(accumulate(len(document.tokens) for document in self.documents))
        self._questions = [
            (document, at)
            for document in self.documents
            for at, token in enumerate(document.tokens)
            if "?" in token or "¿" in token
        ]

    def __len__(self) -> int:
        return self._ends[-1]

    def passage(
        self, random: Random, length: int, *, question: bool = False, further: int = 0
    ) -> list[LabelledWord]:
        """About `length` words that end anywhere, or just after a `?` or `¿`, and `further` more."""
        for _ in range(_ATTEMPTS):
            document, end = self._question_end(random) if question and self._questions else self.place(random)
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

    def _question_end(self, random: Random) -> tuple[Document, int]:
        document, at = random.choice(self._questions)
        return document, at + random.randint(1, 6)


def choose(corpora: Sequence[Corpus], random: Random) -> Corpus:
    return random.choices(corpora, [corpus.source.weight for corpus in corpora])[0]
