"""Rewriting text that people punctuated in the `speech` style, for use as a reference or for training."""

import re
from collections.abc import Sequence
from itertools import zip_longest

from virgule.text.casing import Case, recase, respell
from virgule.text.labelling import QUOTES, WrittenWord, written_words
from virgule.text.labels import ABBREVIATION_DOT, Label, Mark, Opener
from virgule.text.languages import conventions
from virgule.text.speech import Place, Span, longest_silence_s, speech_label
from virgule.text.words import is_tag, split_token, spoken_form

_DASH = re.compile("-+")
_ELLIPSIS = re.compile(r"\.{2,}")


def normalise_speech(tokens: Sequence[str], language: str, times: Sequence[Span] | None = None) -> list[str]:
    """Rewrite each token in the speech style. A token of marks alone becomes empty.

    >>> normalise_speech("He's, he's, uh, out of line!".split(), "en")
    ["He's", "he's", 'uh', 'out', 'of', 'line.']

    `times` holds each token's start and end, where they are known, so that long pauses end sentences.
    """
    words = written_words(tokens, language, fillers=conventions(language).fillers)
    written = [split_token(token, language).word for token in tokens]
    marks = _marks(words, written, language, times)
    _mend_case(written, tokens, marks, language)
    question_at = None
    for word in words:
        question_at = word.at if word.opener is Opener.QUESTION else question_at
        if marks[word.at] is Mark.QUESTION and question_at is not None:
            written[question_at] = Opener.QUESTION.written + written[question_at]
        if marks[word.at] >= Mark.PERIOD:
            question_at = None
    for at, mark in marks.items():
        written[at] += "" if mark is Mark.PERIOD and written[at].endswith(".") else mark.written
    return written


def _marks(
    words: Sequence[WrittenWord], written: Sequence[str], language: str, times: Sequence[Span] | None
) -> dict[int, Mark]:
    """The mark that each word takes, by the position of its token."""
    marks: dict[int, Mark] = {}
    keys = ["", *(spoken_form(word.word) for word in words)]
    sentence_words, comma_at = 0, None
    for number, (word, following) in enumerate(zip_longest(words, words[1:]), 1):
        sentence_words += 1
        fillers = [at for at, _ in word.skipped if not is_tag(written[at])]
        spans = [times[at] for at in (word.at, *fillers, following.at)] if times and following else []
        place = Place(
            keys[number - 1 : number + 1],
            keys[number + 1 : number + 3],
            longest_silence_s(spans),
            sentence_words,
            None if comma_at is None else sentence_words - comma_at,
        )
        label = _ordinary_label(word, following, place, language, has_filler=bool(fillers))
        marks[word.at] = mark = speech_label(label, place, language).mark
        if mark >= Mark.PERIOD:
            sentence_words, comma_at = 0, None
            if fillers and not following:  # they are a sentence now, and no word follows to end it
                marks[fillers[-1]] = Mark.PERIOD
        elif mark is Mark.COMMA and sentence_words > 1:
            comma_at = sentence_words
    return marks


def _ordinary_label(
    word: WrittenWord, following: WrittenWord | None, place: Place, language: str, *, has_filler: bool
) -> Label:
    """The label that the word would have if the speaker had been fluent."""
    runs = [_ELLIPSIS.sub("…", _DASH.sub("–", run)).replace(" ", "") for run in word.runs]
    marked = [run for run in runs if Label(run).mark]
    after = max(marked, key=lambda run: Label(run).mark, default="")
    if Label(runs[0]).ends_sentence:  # what follows it belongs to the next sentence
        after = runs[0]
    goes_on = following and following.word[0].islower()
    if goes_on and ("…" in after or (Label(after).mark and not QUOTES.isdisjoint(after[1:]))):
        after = ","  # a hesitation, or `"Why?" she asked`
    # Transcribers put a comma on each side of a filler, whether or not the sentence needs one there.
    if has_filler and len(marked) > 1 and Label(after).mark is Mark.COMMA:
        is_aside = place.sentence_words == 1 and place.behind[-1] in conventions(language).asides
        opens_clause = bool(place.ahead) and place.ahead[0] in conventions(language).clause_openers
        after = after if is_aside or opens_clause else ""
    opens_quote = following is not None and not QUOTES.isdisjoint(following.before)
    return Label(ABBREVIATION_DOT * word.word.endswith(".") + after, "“" * opens_quote)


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
