"""Rewriting text that people punctuated in the `speech` style, for use as a reference or for training."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from virgule.text.casing import Case, recase, respell
from virgule.text.labels import ABBREVIATION_DOT, Label, Mark
from virgule.text.languages import conventions
from virgule.text.speech import Place, Span, longest_silence_s, speech_label
from virgule.text.words import is_tag, split_token, spoken_form

_OPENING_QUOTE = re.compile("[\"“„«‘']")
_CLOSING_QUOTE = re.compile("[\"”»’']")
_DASH = re.compile("-+")
_ELLIPSIS = re.compile(r"\.{2,}")


@dataclass(slots=True)
class _Spoken:
    """A word that is no filler or tag, with all that lies between it and the next such word."""

    at: int
    key: str
    runs: list[str]
    """The marks after the word, then those after each filler or tag."""
    opens_quote: bool = False
    fillers: list[int] = field(default_factory=list)


def normalise_speech(tokens: Sequence[str], language: str, times: Sequence[Span] | None = None) -> list[str]:
    """Each written token as the speech style has it. A token of marks alone becomes empty.

    >>> normalise_speech("He's, he's, uh, out of line!".split(), "en")
    ["He's", "he's", 'uh', 'out', 'of', 'line.']

    `times` holds each token's start and end, where they are known, so that long pauses end sentences.
    """
    written = [split_token(token, language).word for token in tokens]
    spoken = _spoken_words(tokens, language)
    marks = _marks(spoken, written, language, times)
    _mend_case(written, tokens, marks, language)
    for at, mark in marks.items():
        written[at] += "" if mark is Mark.PERIOD and written[at].endswith(".") else mark.written
    return written


def _spoken_words(tokens: Sequence[str], language: str) -> list[_Spoken]:
    fillers = conventions(language).fillers
    spoken = [_Spoken(-1, "", [""])]  # to take whatever comes before the first word
    for at, token in enumerate(tokens):
        before, word, after = split_token(token, language)
        if not word and after.startswith(("“", "„", "«", "(")):
            before, after = after, ""
        last, after = spoken[-1], _ELLIPSIS.sub("…", _DASH.sub("–", after))
        last.opens_quote |= bool(_OPENING_QUOTE.search(before))
        if not word:
            last.runs[-1] += after
        elif is_tag(word):
            last.runs.append(after)
        elif (key := spoken_form(word)) in fillers:
            last.runs.append(after)
            last.fillers.append(at)
        else:
            spoken.append(_Spoken(at, key, [after]))
    return spoken[1:]


def _marks(
    spoken: Sequence[_Spoken], written: Sequence[str], language: str, times: Sequence[Span] | None
) -> dict[int, Mark]:
    marks: dict[int, Mark] = {}
    previous, sentence_words, comma_at = "", 0, None
    for number, word in enumerate(spoken):
        sentence_words += 1
        ahead = spoken[number + 1 : number + 3]
        following = written[ahead[0].at] if ahead else ""
        gap_s = (
            longest_silence_s([times[at] for at in (word.at, *word.fillers, ahead[0].at)])
            if times and ahead
            else 0
        )
        since_comma = None if comma_at is None else sentence_words - comma_at
        place = Place((previous, word.key), [it.key for it in ahead], gap_s, sentence_words, since_comma)
        label = _ordinary_label(word, written[word.at], following, place, language)
        marks[word.at] = mark = speech_label(label, place, language).mark
        previous = word.key
        if mark >= Mark.PERIOD:
            sentence_words, comma_at = 0, None
        elif mark is Mark.COMMA and sentence_words > 1:
            comma_at = sentence_words
    if spoken and spoken[-1].fillers and marks[spoken[-1].at] >= Mark.PERIOD:
        marks[spoken[-1].fillers[-1]] = Mark.PERIOD  # they are a sentence now, and no word follows to end it
    return marks


def _ordinary_label(word: _Spoken, written: str, following: str, place: Place, language: str) -> Label:
    """The label that the word would have if the speaker had been fluent."""
    runs = [run for run in word.runs if Label(run).mark]
    after = max(runs, key=lambda run: Label(run).mark, default="")
    if Label(word.runs[0]).ends_sentence:  # what follows it belongs to the next sentence
        after = word.runs[0]
    goes_on = following[:1].islower()
    if goes_on and ("…" in after or (Label(after).mark and _CLOSING_QUOTE.search(after[1:]))):
        after = ","  # a hesitation, or `"Why?" she asked`
    # Transcribers put a comma on each side of a filler, whether or not the sentence needs one there.
    if word.fillers and len(runs) > 1 and Label(after).mark is Mark.COMMA:
        is_aside = place.sentence_words == 1 and word.key in conventions(language).asides
        opens_clause = bool(place.ahead) and place.ahead[0] in conventions(language).clause_openers
        after = after if is_aside or opens_clause else ""
    return Label(ABBREVIATION_DOT * written.endswith(".") + after, "“" * word.opens_quote)


def _mend_case(written: list[str], tokens: Sequence[str], marks: dict[int, Mark], language: str) -> None:
    """Move capitals to where sentences now start. A word never seen in lower case may be a name."""
    common = {word for word in written if word.islower()} | conventions(language).fillers
    if all(token == token.lower() for token in tokens):
        return
    starts_sentence = started_one = False
    for at, word in enumerate(written):
        before, _, after = split_token(tokens[at], language)
        if word and not is_tag(word):
            if starts_sentence:
                written[at] = respell(word, word, starts_sentence=True)
            elif (started_one or before) and word.istitle() and word.lower() in common and at:
                written[at] = recase(word, Case.LOWER, language, starts_sentence=False, spellings={})
            starts_sentence, started_one = marks.get(at, Mark.NONE) >= Mark.PERIOD, False
        started_one |= Label(after).ends_sentence or ":" in after
