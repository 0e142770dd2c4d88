"""Copy as a newsroom types it, read into the words that are meant to be said."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from anyascii import anyascii

from virgule.text.labelling import written_words
from virgule.text.labels import Label
from virgule.text.languages import CONVENTIONS, conventions
from virgule.text.words import spoken_form

_BLANK_LINE = re.compile(r"\n\s*\n")
_DIRECTION = re.compile(
    r"\[[^\[\]]{0,300}\]|\{[^{}]{0,300}\}|<(?!\d)[^<>]{0,300}>|\(\([^()]{0,300}\)\)|\*\*+[^*\n]{0,300}\*\*+"
    r"|(?<!\S)\((?:[^()a-z\n]{2,60}|(?=[^\s()]*[A-Z]{2})[^\W\d]+(?:-[^\W\d]+)+)\)(?![^\s:,.])"
    r"|^ *\([^()\n]*\) *$|^ *\d\d(?::\d\d){2,3}(?!\S)",
    re.MULTILINE,
)
_SLUG = re.compile(r"\s*([^\W\d_][\w.'’/-]*(?: [\w.'’/-]+){0,2}) *(:(?!\S)|$)")
_LAYOUT = re.compile(
    r"^\s*(?:>>+|[•*#]+(?= ))|(?<!\S)[/|*=_~+#]+(?!\S)|/+(?!\S)|[\u00ad\u200b\ufeff]"
    r"|(?<!\S)([*_])(\w[^*_]{0,80})\1(?!\w)"
)
_RUN_ON = re.compile(r"(\.{2,}|…|--+|—)(?=\w)")
_PROCLITIC, _APOSTROPHE = re.compile(r"(?<!\S)['’‘](?=[stnkm][- ])"), "ʼ"
"""The apostrophe of `'s-Hertogenbosch` is read as a letter, or it would open a quotation."""
_TITLES = frozenset[str]().union(*(known.titles for known in CONVENTIONS.values()))
_NOT_A_LETTER = re.compile("[^a-z]")


class TypedWord(NamedTuple):
    before: str
    word: str
    after: str
    is_cased: bool
    """Its line has both capitals and small letters, so its case means something."""
    ends_line: bool

    @property
    def ends_sentence(self) -> bool:
        is_title = self.after == "." and self.word.lower() in _TITLES
        return bool(self.after) and not is_title and Label(self.after).ends_sentence


def read_stories(text: str) -> Iterator[list[TypedWord]]:
    """Yield each story's words, without directions and slugs. A story that is typed twice comes once."""
    text = unicodedata.normalize("NFC", "\n".join(text.splitlines()))
    for story in dict.fromkeys(_BLANK_LINE.split(text)):
        if words := _read_story(story):
            yield words


def _read_story(story: str) -> list[TypedWord]:
    tokens: list[str] = []
    is_cased: list[bool] = []
    line_ends = set()
    lines = [_LAYOUT.sub(r"\2", line) for line in _DIRECTION.sub(" ", story).split("\n")]
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        starts = not tokens or Label(tokens[-1][-3:]).ends_sentence
        line = line.lstrip(" -–—") if starts else line
        if (slug := _SLUG.match(line)) and slug[1].isupper():
            rest = (line[slug.end() :].strip() or following).lstrip()
            is_set_apart = rest[:1].isupper() and not _is_in_capitals(rest)
            if (starts or is_set_apart) if slug[2] else (starts and is_set_apart and slug[1][-1] != "."):
                line = line[slug.end() :]
        tokens += _PROCLITIC.sub(_APOSTROPHE, _RUN_ON.sub(r"\1 ", line)).split()
        is_cased += [not _is_in_capitals(line)] * (len(tokens) - len(is_cased))
        line_ends.add(len(tokens) - 1)
    has_capitals = not story.islower()
    return [
        TypedWord(
            word.before,
            word.word.replace(_APOSTROPHE, "'"),
            word.after,
            has_capitals and is_cased[word.at],
            word.at in line_ends,
        )
        for word in written_words(tokens, "")
    ]


def _is_in_capitals(line: str) -> bool:
    return sum(map(str.isupper, line)) > 2 * sum(map(str.islower, line))


@lru_cache(maxsize=1 << 15)
def key_of(word: str) -> str:
    """What is compared. Prompter copy often lacks accents, and recognisers differ over dots and hyphens."""
    spoken = spoken_form(word)
    return spoken if is_figure(spoken) else _NOT_A_LETTER.sub("", anyascii(spoken).lower()) or spoken


@lru_cache(maxsize=1 << 15)
def is_figure(word: str) -> bool:
    return any(map(str.isdigit, word))


@lru_cache(maxsize=1 << 14)
def is_small(key: str, language: str) -> bool:
    """Whether a word is an article, a preposition or the like, and so no name."""
    known = conventions(language)
    lists = (known.function_words, known.articles, known.prepositions, known.conjunctions, known.titles)
    return any(key in words for words in lists)
