"""Whether some heard words are a name that the script has."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, lru_cache

from babel import Locale, UnknownLocaleError
from rapidfuzz.distance import Indel

from virgule.display import changes_meaning, is_negation, number_part
from virgule.display.vocabulary import vocabulary_of
from virgule.script.figures import NUMBERS
from virgule.script.index import Script, remembered
from virgule.script.typed import is_small, key_of
from virgule.text.casing import split_elision
from virgule.text.languages import conventions

ALIKE_ANYWHERE = 0.8
"""Words that are this like a name need no place in the script to be taken for it."""

ALIKE_WORDS = 0.6
"""Words that are this like the ones that are due were most likely those, misheard."""

_ENDING_LETTERS, _STEM_LETTERS, _RARE_LETTERS = 3, 4, 5
_NEAR_WORDS = 100
_SOUNDS = [
    (re.compile(letters), sound)
    for letters, sound in {
        "^mc": "mac",
        "^kn|gn": "n",
        "[pb]h|[vw](?=[aeiouyrl])|v": "f",
        "t?sch|[cst]z|[cs]h|c(?=[eiy])|z|j|dg": "s",
        "x": "ks",
        "gh|h": "",
        "[cgq]": "k",
        "d": "t",
        "b": "p",
        "m": "n",
        "(?<=..[^aeiouy])e$": "",
        "[aeiouyw]+": "a",
        r"(.)\1+": r"\1",
    }.items()
]
"""Letters that recognisers confuse, in any of the languages, become one."""
_POSSESSIVE = re.compile("['’]s$", re.IGNORECASE)
_SAID_SIGN = re.compile(r"\s*[&@/]\s*|(?<=\w\w)\.(?=\w\w)")


@lru_cache(maxsize=1 << 14)
def sound_of(key: str) -> str:
    for letters, sound in _SOUNDS:
        key = letters.sub(sound, key)
    return key


def likeness(keys: Sequence[str], name: str) -> float:
    """How alike some heard words and a name are, from 0 to 1, by their letters and their sounds."""
    by_sound = Indel.normalized_similarity(_sound_of_all(keys), sound_of(name))
    return (Indel.normalized_similarity("".join(keys), name) + by_sound) / 2


def _sound_of_all(keys: Sequence[str]) -> str:
    sound = ""
    for part in map(sound_of, keys):
        sound += part.removeprefix(sound[-1:])
    return sound


def is_spelled_out(keys: Sequence[str], written: str) -> bool:
    """Whether the keys are the very letters that were typed, with one word for each sign such as `&`."""
    by_names = " ".join(f"e?{re.escape(letter)}[ea]?" for letter in key_of(written))  # as in `pe pe`
    if written.isupper() and len(keys) > 1 and re.fullmatch(by_names, " ".join(keys)):
        return True
    parts = [" ?".join(map(re.escape, key_of(part))) for part in _SAID_SIGN.split(written)]
    return bool(re.fullmatch(r"(?: \w+ | ?n ?| ?)".join(parts), " ".join(keys)))


def is_misheard(heard: Sequence[str], places: range, script: Script, language: str) -> bool:
    """Whether words that sound like a typed name can be taken for it, and not for something else.

    A number or a negation is never replaced. Nor is a small word, a name in its own right, such as `Iraq`, or
    another form of the typed one, such as `Britain's` or `Unschuld`.
    """
    if any(is_negation(word, language) or number_part(word, language) in NUMBERS for word in heard):
        return False
    key, name = "".join(map(key_of, heard)), "".join(script.keys[places.start : places.stop])
    typed = script.words[places.start]
    if key != name and not typed.is_cased and typed.word.isascii() and not "".join(heard).isascii():
        return False  # a prompter's `MUENCHEN` is no better than the `münchen` that was heard
    if (
        is_small(key, language)
        or len(key) < 2
        or is_negation(name, language)
        or number_part(name, language) in NUMBERS
    ):
        return False
    if key == name:
        return True
    stems = (_well_known_stem(key_of(split_elision(word, language)[1]), language) for word in heard)
    if any(stem not in name for stem in stems) or key in _well_known(language):
        return False
    owners = {key_of(_POSSESSIVE.sub("", word)) for word in (heard[0], typed.word)}
    if (len(owners) == len(places) == 1) or changes_meaning([key], [name], language):
        return False
    is_noun = conventions(language).capital_nouns and (key in name or name in key) and len(heard) == 1
    return sound_of(key) == sound_of(name) or not (is_noun or key in script.names)


def name_heard(heard: Sequence[str], script: Script, near: int, language: str) -> tuple[int, int] | None:
    """The place of a rare name near another that the last heard words say, and how many of them do."""
    names = _rare_names(script, near, language)
    for words in (heard, heard[-1:]):
        keys = [key_of(word) for word in words]
        if (at := names.get(_sound_of_all(keys))) is None:
            continue
        said, name = "".join(keys), script.keys[at]
        is_unknown = said not in script.weights and not any(is_small(key, language) for key in keys)
        is_alike = is_unknown and likeness(keys, name) >= ALIKE_ANYWHERE
        if (
            all(keys)
            and (said == name or is_alike)
            and is_misheard(words, range(at, at + 1), script, language)
        ):
            return at, len(words)
    return None


@remembered
def _rare_names(script: Script, near: int, language: str) -> dict[str, int]:
    """The places of a story's names that are no ordinary words in the script, by their sounds."""
    story, keys = script.stories[near], script.keys
    return {
        sound_of(keys[at]): at
        for at in range(max(story.start, near - 3 * _NEAR_WORDS), min(story.stop, near + _NEAR_WORDS))
        if len(keys[at]) >= _RARE_LETTERS and keys[at] not in script.common
        if keys[at].isalpha() and script.may_be_name(at, language)
    }


def _well_known_stem(key: str, language: str) -> str:
    """The well-known name, if any, that a word is made from by a short ending, as `iraqi` is."""
    stems = (key[:length] for length in range(max(_STEM_LETTERS, len(key) - _ENDING_LETTERS), len(key) + 1))
    return next((stem for stem in stems if stem in _well_known(language)), "")


@cache
def _well_known(language: str) -> frozenset[str]:
    """The keys of countries, languages, months and the like, which no recogniser gives by mistake."""
    names = [*conventions(language).name_words, *vocabulary_of(language).words["initialisms"]]
    with suppress(UnknownLocaleError):
        locale = Locale(language)
        names += (name for code, name in locale.languages.items() if len(code) == 2)
        names += (*locale.months["format"]["wide"].values(), *locale.days["format"]["wide"].values())
        names += locale.territories.values()
    return frozenset(map(key_of, names))
