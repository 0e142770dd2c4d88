"""What a typed word says of the heard word that is in its place."""

import re
from typing import NamedTuple

from virgule.script.index import Script, remembered
from virgule.script.typed import TypedWord, is_figure, is_small
from virgule.text.casing import Case, recase
from virgule.text.labelling import QUOTES, WrittenWord, label_of
from virgule.text.labels import Label, Opener
from virgule.text.languages import conventions
from virgule.text.words import split_token, spoken_form

_DOUBTFUL = 0.3
"""The trust in a mark that is only implied, as at the end of a headline."""

_UNIT_IN_CAPITALS = re.compile(r"[^\W\d_]{3,}|(?<=\d)[^\W\d_]{2}|(?<=\d)[HMP]|^[^\W\d_]+(?:/H)?$")
_LONGEST_ACRONYM = 4
_QUOTED_WORDS = 100
_HEADLINE_WORDS = range(4, 16)


class Hint(NamedTuple):
    """What the script says of one word."""

    label: Label = Label()
    """The marks after it."""
    trust: float = 0.0
    """The script's share of the say over those marks. The rest is the model's."""
    spelling: str | None = None
    """The word with the capitals that it has in the middle of a sentence, if the script shows them."""
    opens: str = ""
    """The marks in front of it, such as `“` and `¿`."""
    stays_small: bool = False
    """The mark before it starts no sentence, as in `“Why?” she asked`."""
    stays_quoted: bool = False
    """Its sentence ends, but its quotation goes on."""
    ends_unmarked: bool = False
    """It ends a story that was typed with no full stop."""
    is_followed: bool = False
    """It is the typed word, or a part of a name or figure, and not some other word in its place."""
    display: str | None = None
    """A name or figure, without outer marks, on the first of the words that say it. The others have `""`."""
    if_name: bool = False
    """The spelling and the display hold only if the model takes the word for a name."""
    waits: bool = False
    """More words may change the hint."""
    is_tied: bool = False
    """It counts as one word with the next, and is committed with that."""

    def without_name(self) -> "Hint":
        """The hint for a word that only stands where the typed name does."""
        return self._replace(spelling=None, display=None, is_followed=False)


@remembered
def hint_at(script: Script, at: int, language: str) -> Hint:
    """The hint for a word that is heard just as it was typed, and followed by the next."""
    typed, key, story = script.words[at], script.keys[at], script.stories[at]
    word = _with_its_dot(typed, language)
    following = _with_its_dot(script.words[at + 1], language) if at + 1 in story else None
    label, trust = label_of(word, following, language, cased=False), 1.0
    if "…" in label.after and not typed.is_cased:  # a prompter's pause
        label, trust = Label(label.after.replace("…", "."), label.opens), _DOUBTFUL
    elif (
        typed.ends_line
        and not label.mark
        and (not following or (_opens_sentence(script, at + 1) and not is_small(key, language)))
    ):
        label, trust = Label(label.after + "."), _DOUBTFUL
    opens = ""
    if typed.before:
        opens = (
            label_of(WrittenWord(0, "", "", ""), word, language).opens + Opener.in_marks(typed.before).written
        )

    is_date = conventions(language).ordinal_dot and at > story.start and script.keys[at - 1].isdecimal()
    is_initial = at > story.start and len(script.keys[at - 1]) == 1 and script.keys[at - 1].isalpha()
    spelling = typed.word if script.shows_case(at) or (typed.is_cased and (is_date or is_initial)) else None
    if (
        typed.is_cased
        and not spelling
        and key not in script.names
        and (key in script.common or (len(key) > 1 and is_small(key, language)))
    ):
        spelling = typed.word.lower()
    is_set_off = bool(opens) or script.starts_sentence(at)
    stays_small = is_set_off and typed.is_cased and typed.word.islower()
    stays_quoted = label.ends_sentence and "”" not in label.after and _is_in_quotation(script, at)
    return Hint(
        label, trust, spelling, opens, stays_small, stays_quoted, not (following or typed.after), True
    )


def hint_for(heard: str, script: Script, at: int, language: str) -> Hint:
    """The same for a word that may differ from the typed one in its accents, dots or apostrophes."""
    hint = hint_at(script, at, language)
    if not hint.spelling or heard == hint.spelling or heard == spoken_form(hint.spelling):
        return hint
    display = written(script, at, language) if script.may_be_name(at, language) else None
    return hint._replace(spelling=spelled_like(heard, hint.spelling, language), display=display)


def written(script: Script, at: int, language: str, *, in_figure: bool = False) -> str:
    """A name or a figure as it is shown. From copy in capitals, that is the likeliest way."""
    word = _with_its_dot(script.words[at], language).word
    if script.words[at].is_cased:
        return word
    if in_figure and conventions(language).capital_nouns and word.isalpha() and len(word) > 2:
        return word.capitalize()
    if in_figure:
        return _UNIT_IN_CAPITALS.sub(lambda letters: letters[0].lower(), word)
    is_acronym = len(script.keys[at]) <= _LONGEST_ACRONYM
    return word if is_acronym else recase(word, Case.MIXED, language, starts_sentence=False, spellings={})


def spelled_like(heard: str, shown: str, language: str) -> str:
    """A heard word with the capitals of the name or figure that it is part of."""
    for part in re.findall(r"[^\W\d_]+", shown):
        if part.lower() == heard:
            return str(part)
    case = (
        Case.LOWER if is_figure(shown) or shown.islower() else Case.UPPER if shown.isupper() else Case.CAPITAL
    )
    return recase(heard, case, language, starts_sentence=False, spellings={})


def _is_in_quotation(script: Script, at: int) -> bool:
    """Whether the next quotation mark after a word is a closing one."""
    for typed in script.words[at + 1 : min(at + _QUOTED_WORDS, script.stories[at].stop)]:
        if not QUOTES.isdisjoint(typed.before + typed.after):
            return QUOTES.isdisjoint(typed.before)
    return False


def _opens_sentence(script: Script, at: int) -> bool:
    """Whether a word at a line's start has a capital that no name accounts for, or follows a headline."""
    if not (script.words[at].is_cased and script.words[at].word.istitle()):
        return False
    places = range(at - 1, max(script.stories[at].start, at - _HEADLINE_WORDS.stop) - 1, -1)
    start = next((own for own in places if not own or script.words[own - 1].ends_line), at)
    is_headline = at - start in _HEADLINE_WORDS and script.words[start].word[0].isupper()
    return script.keys[at] in script.common or (
        is_headline and not any(own.after for own in script.words[start:at])
    )


def _with_its_dot(typed: TypedWord, language: str) -> WrittenWord:
    """A script is read in no language, so only now is an abbreviation's dot known for one."""
    if not typed.after.startswith(".") or typed.after.startswith(".."):
        return WrittenWord(0, typed.before, typed.word, typed.after)
    _, word, after = split_token(f"{typed.word}.", language)
    return WrittenWord(0, typed.before, word, after + typed.after[1:])
