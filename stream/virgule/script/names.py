"""Whether some heard words are a name that the script has."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache

from babel import Locale, UnknownLocaleError
from rapidfuzz.distance import Indel

from virgule.display import is_negation, number_part
from virgule.script.figures import NUMBERS
from virgule.script.index import Script, remembered
from virgule.script.typed import is_small, key_of

ALIKE_ANYWHERE = 0.8
"""Words that are this like a name need no place in the script to be taken for it."""

ALIKE_WORDS = 0.6
"""Words that are this like the ones that are due were most likely those, misheard."""

_RARE_LETTERS = 5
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

    A number or a negation is never replaced. Nor is a small word, or a name in its own right, such as `Iraq`.
    """
    if any(is_negation(word, language) or number_part(word, language) in NUMBERS for word in heard):
        return False
    key, name = "".join(map(key_of, heard)), "".join(script.keys[places.start : places.stop])
    typed = script.words[places.start]
    if key != name and not typed.is_cased and typed.word.isascii() and not "".join(heard).isascii():
        return False  # a prompter's `MUENCHEN` is no better than the `münchen` that was heard
    if is_small(key, language) or (key != name and key.removesuffix("s") in _well_known(language)):
        return False
    if is_negation(name, language) or number_part(name, language) in NUMBERS:
        return False
    return key not in script.names or sound_of(key) == sound_of(name)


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


@cache
def _well_known(language: str) -> frozenset[str]:
    """The keys of countries, peoples' languages, months and days, which no recogniser gives by mistake."""
    try:
        locale = Locale(language)
    except UnknownLocaleError:
        return frozenset()
    languages = (name for code, name in locale.languages.items() if len(code) == 2)
    dates = (*locale.months["format"]["wide"].values(), *locale.days["format"]["wide"].values())
    return frozenset(
        key_of(name).removesuffix("s") for name in (*locale.territories.values(), *languages, *dates)
    )
