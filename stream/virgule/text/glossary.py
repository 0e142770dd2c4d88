"""House spellings of names and phrases."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from virgule.errors import InputError, quoted
from virgule.text.casing import split_elision
from virgule.text.phrases import Phrases
from virgule.text.words import split_token, spoken_form

MAX_PHRASE_WORDS = 12

_INITIALISM = re.compile("[A-Z]{2,5}")


class Match(NamedTuple):
    spellings: tuple[str, ...] = ()
    """The longest entry that the words start with."""
    may_grow: bool = False
    """The words ran out in the middle of a longer one."""


class Glossary:
    """Entries such as `von der Leyen` and `COP30`. They decide case, and keep marks out of a phrase."""

    def __init__(self, entries: Iterable[str] = ()) -> None:
        spellings: dict[str, tuple[str, ...]] = {}
        for entry in [entries] if isinstance(entries, str) else entries:
            _add(entry, spellings)
        self._size = len(spellings)
        self._digest = hashlib.sha256(repr(sorted(spellings.values())).encode()).hexdigest()[:16]
        self.initialisms = frozenset(
            word.lower() for words in spellings.values() for word in words if _INITIALISM.fullmatch(word)
        )
        """Its words in capitals, such as the `fa` of `FA Cup`, which may be heard letter by letter."""
        spelled = [
            tuple(part for word in words for part in (word if _INITIALISM.fullmatch(word) else [word]))
            for words in spellings.values()
        ]
        self.phrases = Phrases(
            {_key(words): words for words in spelled if len(words) <= MAX_PHRASE_WORDS} | spellings
        )

    def __len__(self) -> int:
        return self._size

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Glossary) and other._digest == self._digest

    def __hash__(self) -> int:
        return hash(self._digest)

    def __repr__(self) -> str:
        return f"<Glossary {self._digest} of {len(self)}>"


def _add(entry: str, known: dict[str, tuple[str, ...]]) -> None:
    tokens = (split_token(written, "").word for written in unicodedata.normalize("NFC", entry).split())
    spellings = tuple(filter(None, tokens))
    if not 0 < len(spellings) <= MAX_PHRASE_WORDS:
        raise InputError(f"{quoted(entry)} is no glossary entry; give 1 to {MAX_PHRASE_WORDS} words")
    if (first := known.setdefault(_key(spellings), spellings)) != spellings:
        raise InputError(f"{quoted(entry)} is also spelled {quoted(' '.join(first))}; keep one of the two")


def _key(spellings: Sequence[str]) -> str:
    return " ".join(map(spoken_form, spellings))


def match_glossary(glossary: Glossary, spoken: Sequence[str], language: str) -> Match:
    """Look up the start of `spoken`. Its first word may carry an elision, and its last a possessive."""
    best, entries = Match(), glossary.phrases.entries
    for first in dict.fromkeys((spoken[0], split_elision(spoken[0], language)[1])):
        key: tuple[str, ...] = ()
        for word in (first, *spoken[1:]):
            found = entries.get((*key, word)) or entries.get((*key, _unowned(word)))
            if found and len(found) > len(best.spellings):
                best = best._replace(spellings=found)
            key = (*key, word)
            if key not in glossary.phrases.beginnings:
                break
        else:
            best = best._replace(may_grow=True)
    return best


def continues_phrase(spoken: str, spelling: str) -> bool:
    return spoken_form(spelling) in (spoken, _unowned(spoken))


def _unowned(spoken: str) -> str:
    return spoken.removesuffix("'s").removesuffix("'")
