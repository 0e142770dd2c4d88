"""Masking offensive words, in whatever language the recogniser thinks that it hears."""

import re
import unicodedata
from collections.abc import Callable, Set

from virgule.display.style import HouseStyle
from virgule.display.vocabulary import vocabulary_of
from virgule.text.languages import CONVENTIONS
from virgule.text.words import spoken_form

_LETTERS = re.compile(r"[^\W\d_]+")
_COMPOUND = re.compile(r"\w+(?:[-'’]\w+)*")


class Masker:
    """Masks listed words and stems, also inside compounds, possessives, elisions and addresses.

    A `*` in a list stands for any letters, or none. The language's `innocent` words are spared.
    """

    def __init__(self, style: HouseStyle, language: str) -> None:
        lists = vocabulary_of(language).words
        everywhere = {word for code in list(CONVENTIONS) for word in vocabulary_of(code).words["offensive"]}
        listed = set[str]() if style.mask == "off" else (everywhere | style.mask_words) - style.allow_words
        self._is_offensive = _any_of(listed)
        self._is_innocent = _any_of(lists["innocent"] | lists["harmless"])
        self._added, self._allowed, self._bleeps = style.mask_words, style.allow_words, style.mask == "bleep"
        # The start of another language's word is hidden later, since it is so often a word of this one.
        own = (lists["offensive"] or everywhere) | style.mask_words
        starts = {
            (word, word.strip("*")[:length])
            for word in listed
            for length in range(2 if word in own else 4, len(word))
        }
        self._starts = {start for _, start in starts} - lists["small_words"] - style.allow_words
        self._inner_starts = tuple(start for word, start in starts if word[0] == "*" and len(start) > 2)

    def masked(self, text: str) -> str:
        """The text with each offensive word as `f***` or `[bleep]`. Other text is left as it is."""
        if text.isascii() and text.isalpha() and not self._is_offensive(text.lower()):  # as most words are
            return text
        composed = unicodedata.normalize("NFC", text)
        masked = _COMPOUND.sub(self._mask_compound, composed)
        return text if masked == composed else masked

    def may_grow_offensive(self, spoken: str) -> bool:
        """Whether a few more letters would make this a masked word."""
        last = re.split("[-']", spoken)[-1]
        return spoken in self._starts or last in self._starts or last.endswith(self._inner_starts)

    def _mask_compound(self, compound: re.Match[str]) -> str:
        spoken = spoken_form(compound[0])
        is_listed = spoken in self._added or spoken in self._allowed or self._is_innocent(spoken)
        return self._mask(compound) if is_listed else _LETTERS.sub(self._mask, compound[0])

    def _mask(self, match: re.Match[str]) -> str:
        word, spoken = match[0], spoken_form(match[0])
        if not self._is_offensive(spoken) or spoken in self._allowed:
            return word
        if spoken not in self._added and self._is_innocent(spoken):
            return word
        return "[bleep]" if self._bleeps else word[0] + "*" * (len(word) - 1)


def _any_of(words: Set[str]) -> Callable[[str], bool]:
    stems = [word for word in words if len(word.strip("*")) > 2]
    starts = tuple(word[:-1] for word in stems if word[-1] == "*" != word[0])
    inner = [re.escape(word.strip("*")) + "$" * (word[-1] != "*") for word in stems if word[0] == "*"]
    search = re.compile("|".join(inner) or "(?!)").search
    return lambda spoken: spoken in words or spoken.startswith(starts) or bool(search(spoken))
