"""CEA-608's characters, and what stands in for those that it lacks."""

import logging
import unicodedata
from collections.abc import Container
from dataclasses import replace

from virgule.captions.cues import TURN_SIGN, TimedWord
from virgule.errors import quoted

log = logging.getLogger(__name__)

COLUMNS = 32
SPEAKER_MARK = f"{TURN_SIGN} "
ERASE = 0x142C
"""The control code that erases what channel 1 shows."""

# ASCII, but for the places that are given to other letters.
_BASIC = {chr(code): code for code in range(0x20, 0x7F) if chr(code) not in "*\\^_`{|}~"}
_BASIC |= dict(zip("áéíóúç÷Ññ", b"*\\^_`{|}~", strict=True)) | {"█": 0x7F}
_SPECIAL = {letter: 0x1130 + at for at, letter in enumerate("®°½¿™¢£♪à èâêîôû") if letter != " "}
_EXTENDED = {letter: 0x1220 + at for at, letter in enumerate("ÁÉÓÚÜü‘¡*’—©℠•“”ÀÂÇÈÊËëÎÏïÔÙùÛ«»")}
_EXTENDED |= {letter: 0x1320 + at for at, letter in enumerate("ÃãÍÌìÒòÕõ{}\\^_|~ÄäÖöß¥¤¦ÅåØø┌┐└┘")}

ALL_LETTERS = frozenset(_BASIC | _SPECIAL | _EXTENDED)
ASCII_LETTERS = frozenset(letter for letter in _BASIC if letter.isascii())
"""The characters that have the same byte in CEA-608 as in ASCII. None of them is a control character."""

_LOOK_ALIKES = str.maketrans(
    {"’": "'", "`": "'", "„": '"', "–": "-", "…": "...", "\u00a0": " ", "\u202f": " "}
)
"""Typography that can be made plainer without a warning."""
_STAND_INS = {"·": ".", "*": "-", "_": "-", "—": "-", "«": '"', "»": '"', "\\": "/", "{": "(", "}": ")"}
"""Spellings that read better in a caption than those of `anyascii`."""


def respell(
    word: TimedWord, stream: str, replaced: dict[str, str], letters: Container[str] = ALL_LETTERS
) -> TimedWord:
    """The word and its speaker's name in those letters. Each new entry in `replaced` gets a warning."""

    def transliterated(text: str) -> str:
        text = unicodedata.normalize("NFC", text).translate(_LOOK_ALIKES)
        for letter in text:
            if letter not in letters and letter not in replaced:
                replaced[letter] = _plain(letter, letters)
                lacking = "a caption encoder is sent" if letter in ALL_LETTERS else "CEA-608 has"
                log.warning(
                    "stream %s: %s no %s, so it is written %s",
                    quoted(stream),
                    lacking,
                    quoted(letter),
                    quoted(replaced[letter]),
                )
        return "".join(replaced.get(letter, letter) for letter in text).strip() or "?"

    speaker = transliterated(word.speaker) if word.named and word.speaker else word.speaker
    return replace(word, text=transliterated(word.text), speaker=speaker)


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
            basic.append(_BASIC.get(_plain(letter, _BASIC)[:1], _BASIC["-"]))
        send_basic()
        pairs += doubled(_SPECIAL.get(letter) or _EXTENDED[letter])
    send_basic()
    return pairs


def doubled(*codes: int) -> list[int]:
    """Control codes are sent twice, and a decoder drops the second."""
    return [code for code in codes for _ in range(2)]


def with_parity(pair: int) -> int:
    return int.from_bytes(byte if byte.bit_count() % 2 else byte | 0x80 for byte in pair.to_bytes(2))


def _plain(letter: str, letters: Container[str]) -> str:
    from anyascii import anyascii

    spelling = _STAND_INS.get(letter) or anyascii(letter).translate(_LOOK_ALIKES)
    is_silent = unicodedata.category(letter) in ("Mn", "Cf") or letter in "¿¡"
    return "" if is_silent else "".join(filter(letters.__contains__, spelling)) or "?"
