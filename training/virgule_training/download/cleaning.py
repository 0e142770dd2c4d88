"""Keeping what someone said in whole sentences, and leaving out headings, labels, directions and debris."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from virgule_training.download.sources import PublicSource

_LEAST_KEPT = 0.5
"""A document that loses more than this of its text is a list, a table or a bad scan."""

_INVISIBLE = re.compile("[\xad\u200b-\u200f\u2060\ufeff\x80-\x9f]")
_DIRECTION = re.compile(
    r"\[[^\[\]]*\]|\([^()]{0,40}\b(?i:laugh|app?lau|inaud|unintell|indistinct|cross-? ?talk|cheer|interrupt"
    r"|interject|sic\b|phonetic|paus|microphone|interpret|beifall|heiterkeit|ris[ao]s|rires|ilarit|gelach)"
    r"[^()]{0,80}\)"
)
_CAPITALS = r"(?:Ma?c|De|Van)?[A-Z][A-Z.'’-]+"
_SPEAKER = re.compile(
    rf"(?:^|(?<=[.?!)] ))(?:Q(?::|\.?(?= ))|{_CAPITALS}(?:,? (?:{_CAPITALS}|[A-Z\d&]))*(?: \([^()]*\))? ?:)"
)
_LOOSE_SPACE = re.compile(r" (?:(?=[,;:?!)]|\.(?![.\w]))|(?<=[(¿¡] ))")
_DEBRIS = re.compile(
    r"[<>{}|\[\]*_`\\^~=@#•©\ufffd\u0370-\u1fff\u2e80-\ud7ff]|https?:|www\.|&\w+;|Ã[^A-Z]|â€|,,|\(\)"
)
_BAD_SENTENCE = re.compile(r"""^[^a-zà-ÿ]{12,}$|(?:^| )["'] |^\(.*\)\.?$""")
_ENDING = re.compile(r"""(?:[.?!…:]|--|[–—])[ "”“»«’‘')]*$""")
SENTENCE_GAP = re.compile(r""" (?=\W?[A-ZÀ-Ž])(?:(?<=[.?!…] )|(?<=[.?!…]["”»] ))(?<! [A-Z]\. |[DMS]r\. )""")

_ELISION = re.compile(r"(?<=\w) ?(['’]) (?=\W?[haeiouàèéìòù\d])", re.IGNORECASE)
_QUOTATION = re.compile(r'" ?([^"]*?) ?"')
_TOKEN_GAP = re.compile(r"(?<=[«„]) | (?=[»”%…]|\.\.\.)| ##")


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


def clean(paragraphs: Iterable[str], source: PublicSource) -> list[str]:
    """Return what can be learnt from in a document's paragraphs, which may be nothing."""
    spoken = list(_spoken(paragraphs, source))
    kept = [text for paragraph in spoken if (text := _whole_sentences(paragraph, source))]
    return kept if source.blocks or sum(map(len, kept)) >= _LEAST_KEPT * sum(map(len, spoken)) else []


def _spoken(paragraphs: Iterable[str], source: PublicSource) -> Iterator[str]:
    for paragraph in filter(None, map(tidy, paragraphs)):
        if source.strip:
            paragraph = re.sub(source.strip, " ", paragraph).strip()
        for turn in _SPEAKER.split(paragraph) if source.labelled else [paragraph]:
            text = " ".join(_DIRECTION.sub(" ", turn).split())
            text = _LOOSE_SPACE.sub("", _detokenised(text) if source.tokenised else text).lstrip(",.;:?! ")
            if text and not (source.other_languages and _is_foreign(text, source)):
                yield text


def _detokenised(text: str) -> str:
    """`##` joins a token to the one before. Quotation marks that cannot be paired keep their spaces."""
    if text.count('"') % 2 == 0:
        text = _QUOTATION.sub(r'"\1"', text)
    return _TOKEN_GAP.sub("", _ELISION.sub(r"\1", text))


def _is_foreign(text: str, source: PublicSource) -> bool:
    language, _ = _identifier(source.language, *source.other_languages).classify(text[:300])
    return bool(language != source.language)


@cache
def _identifier(*languages: str) -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_pickled_model(MODEL_FILE)
    identifier.set_languages(languages)
    return identifier


def _whole_sentences(paragraph: str, source: PublicSource) -> str:
    """A last sentence with no mark is a heading, or was cut off."""
    sentences = SENTENCE_GAP.split(paragraph)
    if not _ENDING.search(paragraph[-8:]):
        sentences.pop()
    faults = [_DEBRIS, _BAD_SENTENCE, *([re.compile(source.reject)] if source.reject else [])]
    return " ".join(text for text in sentences if not any(fault.search(text) for fault in faults))
