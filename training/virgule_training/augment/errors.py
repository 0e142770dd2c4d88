"""Word errors: at random, or as a real recogniser makes them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from random import Random

from virgule.text.labels import Label, Opener
from virgule.text.words import spoken_form
from virgule_training.data.labelling import LabelledWord, share_time
from virgule_training.data.mixture import Corpus
from virgule_training.data.recognised import Edit

_SAMPLED_WORDS = 50_000
_SHORT_WORD_LETTERS = 3


def add_errors(
    words: list[LabelledWord], strangers: list[LabelledWord], rate: float, random: Random
) -> list[LabelledWord]:
    """Insert, delete and substitute words, taking wrong ones from `strangers`. Marks stay where they were."""
    heard: list[LabelledWord] = []
    for word in words:
        if random.random() >= rate:
            heard.append(word)
            continue
        wrong = random.choice(strangers).written
        match random.choice(("insert", "delete", "substitute")):
            case "insert":
                heard += _inserted(wrong, word)
            case "delete" if heard:
                _delete(word, heard)
            case _:
                heard.append(replace(word, written=wrong, cased=False))
    return heard


class Lexicon:
    """A sample of one language's running words, from which a recogniser's wrong word is drawn."""

    def __init__(self, corpora: Sequence[Corpus], random: Random) -> None:
        self._alike: defaultdict[str, list[str]] = defaultdict(list)
        self._short: list[str] = []
        for corpus in corpora:
            for _ in range(_SAMPLED_WORDS // len(corpora)):
                document, at = corpus.place(random)
                if (word := document.tokens[at].lower()).isalpha():
                    for key in _likenesses(word):
                        self._alike[key].append(word)
                    self._short += [word] * (len(word) <= _SHORT_WORD_LETTERS)

    def like(self, spoken: str, random: Random) -> str:
        """A word that starts or ends as `spoken` does. Commoner ones are likelier, and it may be the same."""
        return random.choice(self._alike.get(random.choice(_likenesses(spoken))) or [spoken])

    def short_word(self, random: Random) -> str:
        """What recognisers insert is nearly always an article, a pronoun or the like."""
        return random.choice(self._short or ["a"])


class ErrorModel:
    """One real recogniser's errors, to be made again in other text.

    A stretch of its alignment with the transcript is replayed word by word, so that errors come at its rate
    and in its clusters. In its own language, a word is mistaken for what it really was mistaken for.
    """

    def __init__(self, edits: Iterable[Edit], language: str) -> None:
        self._edits, self._language = list(edits), language
        self._confusions: defaultdict[str, list[str]] = defaultdict(list)
        for said, heard in self._edits:
            if heard and heard != said:
                self._confusions[said].append(heard)

    def mishear(
        self, words: Sequence[LabelledWord], language: str, lexicon: Lexicon, random: Random
    ) -> list[LabelledWord]:
        confusions = self._confusions if language == self._language else {}
        heard: list[LabelledWord] = []
        for word, edit in zip(words, self._replay(random), strict=False):
            if edit.said == edit.heard:
                heard.append(word)
            elif not edit.said:
                heard += _inserted(edit.heard if confusions else lexicon.short_word(random), word)
            elif not edit.heard and heard:
                _delete(word, heard)
            else:
                spoken = spoken_form(word.written)
                known = confusions.get(spoken)
                wrong = random.choice(known) if known else lexicon.like(spoken, random)
                heard.append(replace(word, written=wrong, cased=False))
        return heard

    def _replay(self, random: Random) -> Iterator[Edit]:
        at = random.randrange(len(self._edits))
        while True:
            yield self._edits[(at := (at + 1) % len(self._edits))]


def _likenesses(word: str) -> tuple[str, str]:
    letters = max(1, min(4, len(word) // 2))
    return f"{word[:letters]}-", f"-{word[-letters:]}"


def _inserted(wrong: str, word: LabelledWord) -> list[LabelledWord]:
    intruder = replace(word, written=wrong, cased=False, label=Label())
    return share_time(word, [intruder, replace(word, opener=Opener.NONE)])


def _delete(word: LabelledWord, heard: list[LabelledWord]) -> None:
    heard[-1].label = max(heard[-1].label, word.label, key=lambda label: label.mark)
