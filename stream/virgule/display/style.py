"""A house style's settings, and the TOML file that holds them. docs/display.md describes the file."""

import codecs
import difflib
import hashlib
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal, get_args

from virgule.errors import SettingsError, quoted
from virgule.text.glossary import MAX_PHRASE_WORDS, Glossary
from virgule.text.words import split_token, spoken_form

FORMAT_VERSION = 1
SPAN_WORDS = 24
"""The most words that are written as one, and so held back together."""

Visibility = Literal["keep", "hide"]
Mask = Literal["off", "stars", "bleep", "hide"]

SHIPPED = {path.stem: path for path in (Path(__file__).parent / "styles").glob("*.toml")}
_CHOICES = {"fillers": get_args(Visibility), "sound_tags": get_args(Visibility), "mask": get_args(Mask)}
_LONGEST_TEXT = 100
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class HouseStyle:
    """What a viewer sees in place of the spoken words. The defaults change nothing.

    The fields up to `speakers` are the keys of the file. Two styles are equal if they say the same.
    """

    figures: bool = False
    words_below: int = 10
    """A whole number below this stays in words unless it has a unit."""
    corrections: bool = False
    """Whether a correction that changes the meaning is shown to viewers."""
    quotes: bool = True
    """Whether the model may write quotation marks and brackets."""
    fillers: Visibility = "keep"
    sound_tags: Visibility = "keep"
    debris: frozenset[str] = frozenset()
    """Recognisers' own tokens, which are hidden."""
    mask: Mask = "off"
    mask_words: frozenset[str] = frozenset()
    """Words to mask in every language, beside each language's starter list."""
    allow_words: frozenset[str] = frozenset()
    """Words never to mask."""
    replacements: Mapping[str, str] = field(default_factory=dict)
    """What the house writes, by the spoken form of what the recogniser hears."""
    speakers: Mapping[str, str] = field(default_factory=dict)
    """Names by the recogniser's labels for speakers."""
    path: Path | None = None
    """The file to watch for edits. A shipped style has none."""
    phrases: Glossary = field(init=False)
    """The replacements of several words, which are kept free of marks as a glossary's entries are."""
    _digest: str = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "phrases", Glossary(heard for heard in self.replacements if " " in heard))
        values = [getattr(self, key) for key in _KEYS]
        ordered = [
            sorted(value.items() if isinstance(value, dict) else value)
            if isinstance(value, dict | frozenset)
            else value
            for value in values
        ]
        object.__setattr__(self, "_digest", hashlib.sha256(repr(ordered).encode()).hexdigest()[:16])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, HouseStyle) and other._digest == self._digest

    def __hash__(self) -> int:
        return hash(self._digest)

    def __repr__(self) -> str:
        return f"<HouseStyle {self._digest}>"


_KEYS = [key.name for key in fields(HouseStyle) if key.init and key.name != "path"]


class _BadKeyError(Exception):
    """A key of the file has a value that cannot be used. The key serves to find the line."""

    def __init__(self, key: str, reason: str) -> None:
        super().__init__(reason)
        self.key = key


def is_shipped(name: object) -> bool:
    return isinstance(name, str) and name in SHIPPED


def read_style(source: str | Path) -> HouseStyle:
    """Read a shipped style by its name, or a station's own from its file."""
    path = SHIPPED[str(source)] if is_shipped(source) else Path(source)
    text = _read_text(path)
    try:
        style = _from_table(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        reason, _, place = str(error).rpartition(" (at ")
        line = found[1] if (found := re.match(r"line (\d+)", place)) else len(text.splitlines())
        raise SettingsError(f"{path} line {line}: not valid TOML: {reason}") from None
    except _BadKeyError as error:
        raise SettingsError(f"{path} line {_line_of(error.key, text)}: {error}") from None
    return style if is_shipped(source) else replace(style, path=path)


def _read_text(path: Path) -> str:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise SettingsError(
            f"cannot read the style {path}: {error.strerror}; give a file or one of: {', '.join(SHIPPED)}"
        ) from None
    try:
        is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return re.sub(r"\r\n?", "\n", data.decode("utf-16" if is_utf16 else "utf-8-sig"))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise SettingsError(f"{path} line {line}: not UTF-8; save the house style in that encoding") from None


def _from_table(table: dict[str, Any]) -> HouseStyle:
    # The version is required, so that a file caught empty while it is being saved cannot turn masking off.
    version = table.pop("format_version", None)
    if not isinstance(version, int):
        raise _BadKeyError("format_version", f"a house style starts with format_version = {FORMAT_VERSION}")
    if version != FORMAT_VERSION:
        raise _BadKeyError(
            "format_version", f"format_version is {quoted(version)}; upgrade Virgule to read it"
        )
    parent = table.pop("extends", None)
    if parent is not None and not is_shipped(parent):
        raise _BadKeyError(
            "extends", f"there is no style {quoted(parent)}; choose from: {', '.join(SHIPPED)}"
        )
    base = read_style(parent) if parent else HouseStyle()
    return replace(base, **{key: _checked(key, value, base) for key, value in table.items()})


def _checked(key: str, value: Any, base: HouseStyle) -> Any:
    """The value for a key. A list or a table adds to that of the style which the file extends."""
    if key not in _KEYS:
        guess = "".join(f"; did you mean {name}?" for name in difflib.get_close_matches(key, _KEYS, 1))
        raise _BadKeyError(key, f"{quoted(key)} is no key of a house style{guess}")
    inherited = getattr(base, key)
    if key in _CHOICES and value not in _CHOICES[key]:
        raise _BadKeyError(key, f"{key} cannot be {quoted(value)}; choose from: {', '.join(_CHOICES[key])}")
    if isinstance(inherited, bool) and not isinstance(value, bool):
        raise _BadKeyError(key, f"{key} must be true or false, not {quoted(value)}")
    if key == "words_below" and not (type(value) is int and 0 <= value <= 100):
        raise _BadKeyError(key, f"{key} must be a whole number from 0 to 100, not {quoted(value)}")
    if isinstance(inherited, frozenset):
        return inherited | _word_list(key, value)
    if isinstance(inherited, dict):
        return inherited | _texts(key, value)
    return value


def _word_list(key: str, words: object) -> frozenset[str]:
    if not isinstance(words, list):
        raise _BadKeyError(key, f'{key} must be a list such as ["one", "two"], not {quoted(words)}')
    for word in words:
        if not isinstance(word, str) or len(_spoken(word)) != 1:
            raise _BadKeyError(key, f"{key} takes single words in quotes, not {quoted(word)}")
    return frozenset(_spoken(word)[0] for word in words)


def _texts(key: str, table: object) -> dict[str, str]:
    """Check the table of replacements or of speakers."""
    if not isinstance(table, dict):
        raise _BadKeyError(key, f"write {key} as a table, under the heading [{key}]")
    texts: dict[str, str] = {}
    for name, text in table.items():
        is_choice = text in _CHOICES.get(name, ()) or (name == "extends" and is_shipped(text))
        if is_choice or (name in _KEYS and not isinstance(text, str)):
            raise _BadKeyError(name, f"{quoted(name)} is a key of the style; move it above the first table")
        if not isinstance(text, str) or len(text) > _LONGEST_TEXT or _CONTROL.search(text):
            reason = f"{quoted(name)} needs one line of up to {_LONGEST_TEXT} characters, in quotes"
            raise _BadKeyError(name, reason)
        words = _spoken(name) if key == "replacements" else [name]
        if not 0 < len(words) <= MAX_PHRASE_WORDS:
            raise _BadKeyError(name, f"{quoted(name)} cannot be replaced; give 1 to {MAX_PHRASE_WORDS} words")
        if texts.setdefault(" ".join(words), text.strip()) != text.strip():
            raise _BadKeyError(name, f"{quoted(name)} already has another replacement; keep one of the two")
    return texts


def _spoken(phrase: str) -> list[str]:
    return [spoken_form(word) for token in phrase.split() if (word := split_token(token, "").word)]


def _line_of(key: str, text: str) -> int:
    """The last line that sets a key or heads its table, or else the first line. `tomllib` keeps no places."""
    pattern = re.compile(rf"""(?:^\s*\[?|[{{,.])\s*["']?{re.escape(key)}["']?\s*[=\].]""")
    lines = enumerate(text.split("\n"), 1)
    return max((number for number, line in lines if pattern.search(line.partition(" #")[0])), default=1)
