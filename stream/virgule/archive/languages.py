"""Telling a recording's language from its first words, to use it or to warn that it is not the one set."""

import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache
from statistics import mode
from typing import Any

from virgule.config import Profile
from virgule.text.languages import CONVENTIONS
from virgule.text.words import is_tag, split_token

_FEWEST_WORDS = 3
"""Fewer different words than this tell nothing."""
_PLAIN_LEAD = 30.0
"""The lead in log probability at which a text is plainly in one language and not in another."""
_SLIGHT_LEAD = 5.0
"""The lead that `auto` needs to leave the default language."""


def language_of(sample: Iterable[str], profile: Profile) -> tuple[str | None, str | None]:
    """The language to give a recording with these words, if any, and a warning if the one set seems wrong."""
    words, assumed = _plain_words(sample), profile.settings.language
    if profile.detects_language:
        return identify(words, assumed), None
    if len(words) >= _FEWEST_WORDS and assumed in _identifier().nb_classes:
        other = identify(words, assumed)
        if _is_plainly_ahead(other, assumed, words):
            advice = f"pass --language {other} or --language auto"
            return None, f"the text seems to be in {other!r}, but is punctuated as {assumed!r}; {advice}"
    return None, None


def identify(words: Sequence[str], default: str) -> str:
    """Name the language of the words. It is one that Virgule has conventions for, unless plainly not."""
    if len(words) < _FEWEST_WORDS:
        return default
    scores = _scores(words)
    likeliest = max(scores, key=scores.__getitem__)
    known = max(CONVENTIONS.keys() & scores.keys(), key=scores.__getitem__)
    if _is_plainly_ahead(likeliest, known, words):
        return likeliest
    return known if scores[known] - scores[default] > _SLIGHT_LEAD else default


def _is_plainly_ahead(language: str, rival: str, words: Sequence[str]) -> bool:
    """It must lead in both halves of the words too, since one foreign name can outweigh a sentence."""
    if language == rival:
        return False
    middle = len(words) // 2
    whole, *halves = (_scores(part) for part in (words, words[:middle], words[middle:]))
    return whole[language] - whole[rival] > _PLAIN_LEAD and all(
        half[language] > half[rival] for half in halves
    )


def _plain_words(written: Iterable[str]) -> list[str]:
    """Take each word once, and leave out figures, tags and names in another script, which would decide."""
    stems = (split_token(word, "").word.lower() for word in written)
    words = [stem for stem in stems if stem[:1].isalpha() and not is_tag(stem)]
    scripts = {word: unicodedata.name(word[0], "").partition(" ")[0] for word in words}
    commonest = mode(scripts.values()) if scripts else None
    return [word for word, script in scripts.items() if script == commonest]


def _scores(words: Sequence[str]) -> dict[str, float]:
    """What py3langid's `rank` gives, from only those rows of its large table that the words need."""
    model = _identifier()
    counts = model.instance2fv(f" {' '.join(words)} ")
    [seen] = counts.nonzero()
    return dict(
        zip(model.nb_classes, (counts[seen] @ model.nb_ptc[seen] + model.nb_pc).tolist(), strict=True)
    )


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_pickled_model(MODEL_FILE)
