"""Checking promise 1 in full: with its corrections, the committed text is the finals' words."""

from itertools import groupby

from support.messages import Live
from support.models import Script, Understudy
from support.revising import finals_of, revised_stream
from virgule.display import same_value
from virgule.reader import CorrectedWords

_IN_NUMBERS = set(
    "a and point percent per cent dollars million hundred thousand first one two three four five six ten "
    "twelve fifteen twenty forty fifty seventy".split()
)


class _Gated(Script):
    gate = property(Understudy)


def corrected_stream(seed, habits, sentences=12):
    """Return a gated stream's updates, its words once corrected, and those of its finals."""
    live, corrected = Live(_Gated(), display="news", max_words=2 if seed % 3 == 0 else None), CorrectedWords()
    messages, _ = revised_stream(seed, habits, sentences)
    for number, message in enumerate(messages):
        live.push(message) if message else live.flush()
        if number % 23 == 0:
            live.reload()
    for update in live.close().updates:
        corrected.add(update)
    return live.updates, [word.source.word for word in corrected], finals_of(messages)


def first_difference(words, finals):
    """The first runs in which the two differ, other than as a number's words differ from its digits."""
    ours, theirs = ([[*run] for _, run in groupby([*own, "|"], _is_in_number)] for own in (words, finals))
    for mine, wanted in zip(ours, theirs, strict=False):
        has_digits = any(map(str.isdigit, "".join(mine + wanted)))
        if mine != wanted and not (has_digits and same_value(mine, wanted, "en")):
            return mine, wanted
    return None


def wrong_figures(updates):
    """The numbers that aired with another value than was spoken, with no correction shown for them."""
    words = [word for update in updates for word in update.committed]
    shown = (own for update in updates for own in update.corrections if own.display)
    corrected = {at for own in shown for at in range(own.index - 1, own.index + own.replaces + 1)}
    wrong = []
    for is_number, run in groupby(range(len(words)), lambda at: _is_in_figure(words[at])):
        places = [*run]
        own = [words[at] for at in places]
        spoken = [word.source.word for word in own]
        aired = " ".join(word.source.word if word.display is None else word.display for word in own).split()
        aired = [token.lower().rstrip(",.?") for token in aired]
        if (
            is_number
            and aired != spoken
            and corrected.isdisjoint(places)
            and not same_value(aired, spoken, "en")
        ):
            wrong.append((aired, spoken))
    return wrong


def _is_in_figure(word):
    return word.display == "" or _is_in_number(word.source.word)


def _is_in_number(word):
    return word in _IN_NUMBERS or any(map(str.isdigit, word))
