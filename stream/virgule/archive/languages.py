"""Telling each recording's language from its first words, to use it or to warn that it is not the one set."""

import logging
import unicodedata
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from statistics import mode
from typing import Any

from virgule.archive.reading import FileHypothesis, Recording
from virgule.config import Profiles
from virgule.records import Rejection
from virgule.text.languages import CONVENTIONS
from virgule.text.words import is_tag, split_token

_SAMPLE_WORDS = 200
_FEWEST_WORDS = 3
"""Fewer different words than this tell nothing."""
_MOST_HELD_WORDS = 20_000

_PLAIN_LEAD = 30.0
"""The lead in log probability at which a text is plainly in one language and not in another."""
_SLIGHT_LEAD = 5.0
"""The lead that `auto` needs to leave the default language."""

log = logging.getLogger(__name__)


def with_languages(
    path: Path, items: Iterable[FileHypothesis | Rejection], profiles: Profiles
) -> Iterator[FileHypothesis | Rejection]:
    """Pass a file's items on in order, each as soon as its recording's language has been looked at.

    A recording that names its own language is believed.
    """
    samples = defaultdict[Recording, list[str]](list)
    languages: dict[Recording, str | None] = {}
    """The language to give each recording that has been looked at, or None to leave it alone."""
    warned: set[str] = set()

    def look_at(recording: Recording) -> None:
        profile, words = profiles.for_stream(recording.stream), _plain_words(samples.pop(recording, []))
        assumed = profile.settings.language
        languages[recording] = identify(words, assumed) if profile.detects_language else None
        if profile.detects_language or len(words) < _FEWEST_WORDS:
            return
        if (other := _plainly_other(words, assumed)) and other not in warned:
            warned.add(other)
            advice = f"pass --language {other} or --language auto"
            reason = f"the text seems to be in {other!r}, but is punctuated as {assumed!r}; {advice}"
            log.warning("%s", Rejection(None, reason, path=path))

    held, held_words = deque[FileHypothesis | Rejection](), 0

    def release(most_words: int) -> Iterator[FileHypothesis | Rejection]:
        nonlocal held_words
        while held:
            if isinstance(item := held[0], FileHypothesis):
                if item.recording not in languages:
                    if held_words <= most_words:
                        return
                    look_at(item.recording)
                if language := languages[item.recording]:
                    if item.hypothesis.language:
                        languages[item.recording] = None
                    else:
                        item = item._replace(hypothesis=replace(item.hypothesis, language=language))
            held_words -= _weight(held.popleft())
            yield item

    for item in items:
        held.append(item)
        held_words += _weight(item)
        if isinstance(item, FileHypothesis) and item.recording not in languages:
            hypothesis, sample = item.hypothesis, samples[item.recording]
            if hypothesis.language and not sample:
                del samples[item.recording]
                languages[item.recording] = None
            else:
                is_sampled = hypothesis.final and not hypothesis.language
                sample += (word.word for word in hypothesis.words[: _SAMPLE_WORDS * is_sampled])
                if len(sample) >= _SAMPLE_WORDS or hypothesis.close or hypothesis.language:
                    look_at(item.recording)
        yield from release(_MOST_HELD_WORDS)
    yield from release(0)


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


def _plainly_other(words: Sequence[str], assumed: str) -> str | None:
    if assumed not in _identifier().nb_classes:
        return None
    other = identify(words, assumed)
    return other if _is_plainly_ahead(other, assumed, words) else None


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


def _weight(item: FileHypothesis | Rejection) -> int:
    return 1 + (len(item.hypothesis.words) if isinstance(item, FileHypothesis) else 0)


def _scores(words: Sequence[str]) -> dict[str, float]:
    return dict(_identifier().rank(f" {' '.join(words)} "))


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_pickled_model(MODEL_FILE)
