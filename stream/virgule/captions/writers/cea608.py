"""Roll-up as CEA-608's pairs of bytes, for SCC and encoders, and stand-ins for letters that it lacks."""

import logging
import unicodedata
from collections.abc import Container, Iterable

from msgspec.structs import replace

from virgule.captions.cues import TURN_SIGN, WHITE, Captions, TimedWord
from virgule.captions.roll_up import Placement
from virgule.errors import quoted

log = logging.getLogger(__name__)

COLUMNS = 32
SPEAKER_MARK = f"{TURN_SIGN} "
ERASE = 0x142C
"""The control code that erases what channel 1 shows."""

_ROLL_UP = {2: 0x1425, 3: 0x1426, 4: 0x1427}
_CARRIAGE_RETURN = 0x142D
_ROW_STARTS = bytes.fromhex("1140 1160 1240 1260 1540 1560 1640 1660 1740 1760 1040 1340 1360 1440 1460")
"""The preamble address codes of rows 1 to 15, to which a colour's bits are added."""
_COLOUR_BITS = {WHITE: 0x10, "lime": 0x02, "cyan": 0x06, "yellow": 0x0A}
_SECOND_CHANNEL, _SECOND_FIELD = 0x0800, 0x0100
_ODD_PARITY = bytes(byte if byte.bit_count() % 2 else byte ^ 0x80 for byte in range(256))

# ASCII, but for the places that are given to other letters.
_BASIC = {chr(code): code for code in range(0x20, 0x7F) if chr(code) not in "*\\^_`{|}~"}
_BASIC |= dict(zip("áéíóúç÷Ññ", b"*\\^_`{|}~", strict=True)) | {"█": 0x7F}
_SPECIAL = {letter: 0x1130 + at for at, letter in enumerate("®°½¿™¢£♪à èâêîôû") if letter != " "}
_EXTENDED = {letter: 0x1220 + at for at, letter in enumerate("ÁÉÓÚÜü‘¡*’—©℠•“”ÀÂÇÈÊËëÎÏïÔÙùÛ«»")}
_EXTENDED |= {letter: 0x1320 + at for at, letter in enumerate("ÃãÍÌìÒòÕõ{}\\^_|~ÄäÖöß¥¤¦ÅåØø┌┐└┘")}
_LETTERS = frozenset(_BASIC | _SPECIAL | _EXTENDED)

_LOOK_ALIKES = str.maketrans(
    {"’": "'", "`": "'", "„": '"', "–": "-", "…": "...", "\u00a0": " ", "\u202f": " "}
)
"""Typography that can be made plainer without a warning."""
_STAND_INS = {"·": ".", "*": "-", "_": "-", "—": "-", "«": '"', "»": '"', "\\": "/", "{": "(", "}": ")"}
"""Spellings that read better in a caption than those of `anyascii`."""


def respelt(captions: Captions, replaced: dict[str, str]) -> Captions:
    """The words and speakers' names in CEA-608's letters. Each new entry in `replaced` gets a warning."""

    def transliterated(text: str) -> str:
        text = unicodedata.normalize("NFC", text).translate(_LOOK_ALIKES)
        for letter in text:
            if letter not in _LETTERS and letter not in replaced:
                replaced[letter] = _plain(letter, _LETTERS)
                names = map(quoted, (captions.stream, letter, replaced[letter]))
                log.warning("stream %s: CEA-608 has no %s, so it is written %s", *names)
        return "".join(letter if letter in _LETTERS else replaced[letter] for letter in text).strip() or "?"

    def respell(word: TimedWord) -> TimedWord:
        speaker = transliterated(word.speaker) if word.named and word.speaker else word.speaker
        return replace(word, text=transliterated(word.text), speaker=speaker)

    if all(_LETTERS.issuperset(word.labelled("")) for word in captions.words):
        return captions
    return replace(captions, words=list(map(respell, captions.words)))


def encode(placement: Placement, depth: int, base_row: int = 15) -> list[int]:
    """Respelt text as pairs of bytes for channel 1, without their parity, and with each control code once."""
    data = bytearray()
    if placement.starts_row:
        data += (
            _ROLL_UP[depth].to_bytes(2) + _CARRIAGE_RETURN.to_bytes(2) + _ROW_STARTS[2 * base_row - 2 :][:2]
        )
        data[-1] |= _COLOUR_BITS[placement.word.colour]
    for letter in " " * placement.after_space + placement.text:
        if letter in _BASIC:
            data.append(_BASIC[letter])
            continue
        if letter in _EXTENDED:  # it overwrites the letter before it, which older decoders show instead
            data.append(_BASIC.get(_plain(letter, _BASIC)[:1], _BASIC["-"]))
        data += bytes(len(data) % 2) + (_SPECIAL.get(letter) or _EXTENDED[letter]).to_bytes(2)
    data += bytes(len(data) % 2)
    return [int.from_bytes(data[at : at + 2]) for at in range(0, len(data), 2)]


def is_control(pair: int) -> bool:
    """Whether it is a control code, which a decoder drops if the pair before it was the same."""
    return pair >> 12 == 1


def on_channel(pair: int, channel: int) -> int:
    """A pair of channel 1, as it is on CC1 to CC4."""
    if channel > 2 and pair >> 4 == ERASE >> 4:  # these commands alone differ between the fields
        pair |= _SECOND_FIELD
    return pair | _SECOND_CHANNEL if is_control(pair) and channel % 2 == 0 else pair


def with_parity(pairs: Iterable[int]) -> bytes:
    return b"".join(pair.to_bytes(2) for pair in pairs).translate(_ODD_PARITY)


def _plain(letter: str, letters: Container[str]) -> str:
    from anyascii import anyascii

    spelling = _STAND_INS.get(letter) or anyascii(letter).translate(_LOOK_ALIKES)
    is_silent = unicodedata.category(letter) in ("Mn", "Cf") or letter in "¿¡"
    return "" if is_silent else "".join(filter(letters.__contains__, spelling)) or "?"
