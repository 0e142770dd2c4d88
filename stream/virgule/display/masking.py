"""Masking offensive words."""

import re
import unicodedata

from virgule.display.style import HouseStyle
from virgule.display.vocabulary import WordTables
from virgule.text.words import spoken_form

_LETTERS = re.compile(r"[^\W\d_]+")
_COMPOUND = re.compile(r"\w+(?:[-'’]\w+)*")


class Masker:
    """Masks whole words, and the whole words inside compounds, possessives, elisions and addresses."""

    def __init__(self, style: HouseStyle, vocabulary: WordTables) -> None:
        offensive = (vocabulary.offensive | style.mask_words) - style.allow_words
        self._offensive = frozenset() if style.mask == "off" else offensive
        self._allowed = style.allow_words
        self._bleeps = style.mask == "bleep"

    def masked(self, text: str) -> str:
        """The text with each offensive word as `f***` or `[bleep]`. Other text is left as it is."""
        if not _LETTERS.search(text):
            return text
        composed = unicodedata.normalize("NFC", text)
        masked = _COMPOUND.sub(self._mask_compound, composed)
        return text if masked == composed else masked

    def _mask_compound(self, compound: re.Match[str]) -> str:
        spoken = spoken_form(compound[0])
        if spoken in self._offensive or spoken in self._allowed:
            return self._mask(compound)
        return _LETTERS.sub(self._mask, compound[0])

    def _mask(self, match: re.Match[str]) -> str:
        word = match[0]
        if spoken_form(word) not in self._offensive:
            return word
        return "[bleep]" if self._bleeps else word[0] + "*" * (len(word) - 1)
