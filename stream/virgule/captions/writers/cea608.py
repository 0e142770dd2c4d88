"""CEA-608's characters, and what stands in for those that it lacks."""

import logging
import unicodedata
from dataclasses import replace

from virgule.captions.cues import TimedWord
from virgule.errors import quoted

log = logging.getLogger(__name__)

# ASCII, but for the places that are given to other letters.
_BASIC = {chr(code): code for code in range(0x20, 0x7F) if chr(code) not in "*\\^_`{|}~"}
_BASIC |= dict(zip("áéíóúç÷Ññ", b"*\\^_`{|}~", strict=True)) | {"█": 0x7F}
_SPECIAL = {letter: 0x1130 + at for at, letter in enumerate("®°½¿™¢£♪à èâêîôû") if letter != " "}
_EXTENDED = {letter: 0x1220 + at for at, letter in enumerate("ÁÉÓÚÜü‘¡*’—©℠•“”ÀÂÇÈÊËëÎÏïÔÙùÛ«»")}
_EXTENDED |= {letter: 0x1320 + at for at, letter in enumerate("ÃãÍÌìÒòÕõ{}\\^_|~ÄäÖöß¥¤¦ÅåØø┌┐└┘")}

_LOOK_ALIKES = str.maketrans(
    {"’": "'", "`": "'", "„": '"', "–": "-", "…": "...", "\u00a0": " ", "\u202f": " "}
)
"""Typography that can be made plainer without a warning."""


class Transliterator:
    """Respells words in the letters that CEA-608 has, and warns once of each that it replaces."""

    def __init__(self, stream: str) -> None:
        self._stream = stream
        self._stand_ins: dict[str, str] = {}

    def respell(self, word: TimedWord) -> TimedWord:
        letters = unicodedata.normalize("NFC", word.text).translate(_LOOK_ALIKES)
        text = "".join(it if _is_carried(it) else self._stand_in(it) for it in letters)
        return replace(word, text=text.strip() or "?")

    def _stand_in(self, letter: str) -> str:
        if letter not in self._stand_ins:
            plain = self._stand_ins[letter] = "." if letter == "·" else _plain(letter)
            log.warning(
                "stream %s: CEA-608 has no %s, so it is written %s",
                *map(quoted, (self._stream, letter, plain)),
            )
        return self._stand_ins[letter]


def encode(text: str) -> list[int]:
    """Respelt text as pairs of bytes, without their parity."""
    pairs: list[int] = []
    basic = bytearray()

    def send_basic() -> None:
        basic.extend(bytes(len(basic) % 2))
        pairs.extend(int.from_bytes(basic[at : at + 2]) for at in range(0, len(basic), 2))
        basic.clear()

    for letter in text:
        if letter in _BASIC:
            basic.append(_BASIC[letter])
            continue
        if letter in _EXTENDED:  # it overwrites the letter before it, which older decoders show instead
            basic.append(_BASIC.get(_plain(letter)[:1], _BASIC["-"]))
        send_basic()
        pairs += doubled(_SPECIAL.get(letter) or _EXTENDED[letter])
    send_basic()
    return pairs


def doubled(*codes: int) -> list[int]:
    """Control codes are sent twice, and a decoder drops the second."""
    return [code for code in codes for _ in range(2)]


def with_parity(pair: int) -> int:
    return int.from_bytes(byte if byte.bit_count() % 2 else byte | 0x80 for byte in pair.to_bytes(2))


def _is_carried(letter: str) -> bool:
    return letter in _BASIC or letter in _SPECIAL or letter in _EXTENDED


def _plain(letter: str) -> str:
    from anyascii import anyascii

    is_silent = unicodedata.category(letter) in ("Mn", "Cf")
    return "".join(filter(_is_carried, anyascii(letter).translate(_LOOK_ALIKES))) or "?" * (not is_silent)
