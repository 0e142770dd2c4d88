"""What each language writes differently.

Everything that belongs to one language lies in `<code>.toml` in this folder, or in such a file in a bundle. A
list of words is written there as one string, in lower case, with spaces between the words. A language with no
file gets plain conventions.
"""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from importlib import resources
from typing import Any

import msgspec

from virgule.errors import SettingsError, quoted

WordList = frozenset[str]

TITLES_OF_ANY_LANGUAGE = frozenset({"mr", "mrs", "dr", "prof"})


@dataclass(frozen=True, slots=True)
class Conventions:
    """One language's typography, spelling and word lists. The fields are the keys of its file."""

    names: WordList = frozenset()
    """What else the language is called: its English name, as Whisper gives it, and its ISO 639-2 codes."""
    quotes: tuple[str, str] = ("“", "”")
    marks_inside_quotes: bool = False
    """A sentence's mark goes before the closing quote, not after it."""
    spaced_marks: str = ""
    """Marks set off from their word by a no-break space."""
    inverted_marks: bool = False
    """A question opens with `¿`, and an exclamation with `¡`."""
    capital_nouns: bool = False
    """Every noun takes a capital, so a capital is no sign of a name."""
    ordinal_dot: bool = False
    """A dot after digits can make an ordinal, as in `am 3. Oktober`, and then it ends no sentence."""
    percent: str = "%"
    """How the percent sign is said."""

    elisions: WordList = frozenset()
    """Words that shrink onto the next one and leave the capital to it, as in `d'Espanya`."""
    digraphs: WordList = frozenset()
    """Pairs of letters that take a capital together, as in `IJsland`."""
    proclitics: WordList = frozenset()
    """Clipped words that stay small at a sentence's start and pass the capital on, as in `'s Avonds`."""
    enclitics: WordList = frozenset()
    """Endings that some recognisers give as words of their own, and that join the word before: `we 've`."""
    titles: WordList = TITLES_OF_ANY_LANGUAGE
    """Abbreviations that lead into the next word, and so never end a sentence, unless also listed below."""
    dotless_titles: WordList = frozenset()
    """Titles that are never given a dot. The others always are."""
    before_numbers: WordList = frozenset()
    """Ordinary words that are abbreviations when they come with a dot before a number, as in `No. 2`."""
    abbreviations: WordList = frozenset()
    """Other abbreviations written with a dot. Those that are also ordinary words are left out."""
    sentence_openers: WordList = frozenset()
    """Words whose capital shows that a dot before them ended a sentence: `U.S. The`, but not `U.S. Army`."""
    name_words: WordList = frozenset()
    """Common parts of names, such as `South` and `Queen`, which a script's like name never replaces."""

    fillers: WordList = frozenset()
    """Filled pauses."""
    list_enders: WordList = frozenset()
    """Conjunctions that bring in the last item of a list."""
    clause_openers: WordList = frozenset()
    """Words that take a comma before them, whether or not a filler stands there too."""
    asides: WordList = frozenset()
    """Words that stand apart at a sentence's start, with a comma after them."""
    reporting_verbs: WordList = frozenset()
    """Verbs that bring in direct speech. A quotation mark after another word more often opens a title."""

    articles: WordList = frozenset()
    conjunctions: WordList = frozenset()
    prepositions: WordList = frozenset()
    function_words: WordList = frozenset()
    """Possessives, subject pronouns, auxiliaries and negations, which a caption keeps with the next word."""

    display: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """The words that house styles need, as the file has them. `virgule.display.vocabulary` reads them."""


def read_conventions(text: str) -> Conventions:
    """Read a language's file. A fault in it raises `SettingsError`."""
    try:
        keys = tomllib.loads(text)
        if unknown := keys.keys() - {key.name for key in fields(Conventions)}:
            raise SettingsError(f"{quoted(min(unknown))} is no key of a language's file")
        for key in fields(Conventions):
            if isinstance(keys.get(key.name), str) and isinstance(key.default, frozenset):
                keys[key.name] = key.default | frozenset(keys[key.name].split())
        return msgspec.convert(keys, Conventions)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise SettingsError(f"not a valid language file: {error}") from None


CONVENTIONS = {
    file.name.removesuffix(".toml"): read_conventions(file.read_text(encoding="utf-8"))
    for file in sorted(resources.files(__name__).iterdir(), key=str)
    if file.name.endswith(".toml")
}
SHIPPED_LANGUAGES = frozenset(CONVENTIONS)
_PLAIN = Conventions()
_CODES_BY_NAME = {name: code for code, known in CONVENTIONS.items() for name in known.names}

_ISO_639_1 = frozenset(
    """
    aa ab ae af ak am an ar as av ay az ba be bg bi bm bn bo br bs ca ce ch co cr cs cu cv cy da de dv dz ee
    el en eo es et eu fa ff fi fj fo fr fy ga gd gl gn gu gv ha he hi ho hr ht hu hy hz ia id ie ig ii ik io
    is it iu ja jv ka kg ki kj kk kl km kn ko kr ks ku kv kw ky la lb lg li ln lo lt lu lv mg mh mi mk ml mn
    mr ms mt my na nb nd ne ng nl nn no nr nv ny oc oj om or os pa pi pl ps pt qu rm rn ro ru rw sa sc sd se
    sg si sk sl sm sn so sq sr ss st su sv sw ta te tg th ti tk tl tn to tr ts tt tw ty ug uk ur uz ve vi vo
    wa wo xh yi yo za zh zu
""".split()
)


def conventions(language: str) -> Conventions:
    return CONVENTIONS.get(language, _PLAIN)


def primary_language(tag: str) -> str:
    """Reduce a language tag to its language: `en-GB`, `EN_us` and the broadcasters' `eng` are all `en`."""
    language = tag.strip().replace("_", "-").partition("-")[0].lower()
    return _CODES_BY_NAME.get(language, language)


def known_language(tag: object) -> str:
    """The same for a setting, where a tag that names no language is a slip to be pointed out."""
    language = primary_language(tag) if isinstance(tag, str) else ""
    is_tag = len(str(tag).strip().replace("_", "-").partition("-")[0]) <= 3  # and not a name, as `English` is
    if language not in _ISO_639_1 or not is_tag:
        examples = ", ".join(CONVENTIONS)
        raise SettingsError(f"{quoted(tag)} is not a language; give a two-letter code such as {examples}")
    return language
