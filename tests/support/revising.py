"""A seeded recogniser that revises its partials as real ones do, and knows which spoken words each token is.

Each token has the field `ids`, which numbers the smallest pieces of speech in it. However a stream is
revised, the committed tokens' `ids` should count up from 0 with none left out and none twice.
"""

from dataclasses import dataclass, replace
from itertools import count, pairwise
from random import Random

from virgule import Hypothesis, Word

# `a+b>c` is said as `a b` and written as `c` in a final; `a^b` is one word in partials, and two in a final.
_OPENINGS = (
    "and so|well|no no|yes|i think that|you know|but|now|thank you very much|no no no|that that".split("|")
)
_SUBJECTS = (
    "the minister|the health+care>healthcare budget|our team|the company|one of the banks|it|"
    "the u+s>us economy|"
    "their>there plan|the week^end market|the first ferry|doctor>dr. evans|the council of the city"
).split("|")
_VERBS = "rose by|fell to|has about|will lose|spent|is worth|said it had|came in at|had had".split("|")
_AMOUNTS = (
    "three+percent>3%|seventy+four>74 stores|two+point+five+percent>2.5%|five+million+dollars>$5+million|"
    "a+hundred+and+twenty>120 jobs|twelve>12 boats|forty+dollars>$40|very very little|"
    "a lot of ice+cream>icecream|"
    "two+thousand+three+hundred+and+fifty+six>2,356 people|ten>10 to fifteen+percent>15%|two>to much"
).split("|")
_ENDINGS = (
    "in twenty+twenty+four>2024|last year|across the country|in whales>wales|on the twenty+first>21st|"
    "year on year|at the end of the day|for the time being|this morning|on+line>online|any^way"
).split("|")


@dataclass(frozen=True)
class Habits:
    """What a recogniser does. By default it does everything."""

    timed_partials: bool = True
    timed_finals: bool = True
    longest_shift_s: float = 0.25
    longest_carry: int = 12
    """How many phrases of its partial a final may stop short by."""
    repeats: bool = True
    """A final may start with the last words of the one before."""
    mishears: float = 0.0
    """The share of phrases that its partials leave out, get wrong, or add a word to."""
    cuts_numbers: float = 0.0
    """The chance that input stops, and so forces a commit, in the middle of a phrase of several words."""


def revised_stream(seed, habits, sentences=12):
    """Return the hypotheses, with `None` for an idle flush, and how many pieces of speech there were."""
    random, ids = Random(seed), count()
    phrases = _speech(random, sentences, ids)
    if habits.mishears:
        phrases = [
            (_misheard(spoken, random) if random.random() < habits.mishears else spoken, written)
            for spoken, written in phrases
        ]
    messages, segment, last_final, due = [], [], [], random.randint(3, 3 * habits.longest_carry + 8)
    time = 0.0
    for phrase, following in pairwise([*phrases, None]):
        before, (spoken, _) = [word for words, _ in segment for word in words], phrase
        for length, word in enumerate(spoken, 1):
            time = round(word.end + 0.2, 3)
            if len(word.word) > 5 and random.random() < 0.3:
                fragment = replace(word, word=word.word[:3])
                messages.append(_partial([*before, *spoken[: length - 1], fragment], time - 0.1, habits))
            messages.append(_partial([*before, *spoken[:length]], time, habits))
            if habits.cuts_numbers and length < len(spoken) and random.random() < habits.cuts_numbers:
                messages.append(None)
        segment.append(phrase)
        while following and time + 0.5 < following[1][0].start:
            time = round(time + 0.5, 3)
            messages.append(_partial([*before, *spoken], time, habits))
        if random.random() < 0.05:
            messages.append(None)
        if len(segment) >= due or not following:
            carried = min(len(segment) - 1, random.choice((0, random.randint(0, habits.longest_carry))))
            stop = len(segment) - (carried if following else 0)
            words = [word for _, written in segment[:stop] for word in written]
            repeated = last_final[-random.randint(1, 3) :] if habits.repeats and random.random() < 0.3 else []
            shift_s = random.choice((0.0, round(random.uniform(-1, 1) * habits.longest_shift_s, 2)))
            messages.append(_final(repeated + words, shift_s, time, habits))
            segment, last_final = segment[stop:], words
            due = random.randint(2, 3 * habits.longest_carry + 8)
    return messages, next(ids)


def _speech(random, sentences, ids):
    """Each phrase as its partials have it, and as its final does."""
    phrases, time = [], 1.0
    for _ in range(sentences):
        parts = [random.choice(part) for part in (_OPENINGS, _SUBJECTS, _VERBS, _AMOUNTS, _ENDINGS)]
        for phrase in " ".join(parts[random.randint(0, 1) :]).split():
            said, _, written = phrase.partition(">")
            pieces = []
            for piece in said.replace("^", "+").split("+"):
                end = round(time + 0.08 + 0.04 * len(piece) + random.uniform(0, 0.1), 2)
                pieces.append(Word(piece, time, end, extra={"ids": [next(ids)]}))
                time = end
            if "^" in said:
                phrases.append(([_joined(pieces, said.replace("^", ""))], pieces))
            elif "+" in written:
                figure, rest = written.split("+")
                phrases.append((pieces, [_joined(pieces[:1], figure), _joined(pieces[1:], rest)]))
            else:
                phrases.append((pieces, [_joined(pieces, written)] if written else pieces))
        time = round(time + random.choice((0, 0.1, 0.4, 0.7, 1.5, 4)), 2)
    return phrases


def _misheard(spoken, random):
    first, other = spoken[0], random.choice(("not", "then", "fifty", "bread", "never"))
    middle = round((first.start + first.end) / 2, 2)
    added = [Word(other, first.start, middle), replace(first, start=middle), *spoken[1:]]
    return random.choice((spoken[1:], [replace(first, word=other), *spoken[1:]], added))


def finals_of(messages):
    """The words of a revised stream's finals, each once."""
    words = {}
    for message in filter(None, messages):
        words |= {word.extra["ids"][0]: word.word for word in message.words if message.final}
    return list(words.values())


def _joined(pieces, text):
    ids = [number for piece in pieces for number in piece.extra["ids"]]
    return Word(text, pieces[0].start, pieces[-1].end, extra={"ids": ids})


def _partial(words, time, habits):
    return Hypothesis(words if habits.timed_partials else _untimed(words), final=False, time=round(time, 3))


def _final(words, shift_s, time, habits):
    shifted = [
        replace(word, start=round(word.start + shift_s, 2), end=round(word.end + shift_s, 2))
        for word in words
    ]
    return Hypothesis(shifted if habits.timed_finals else _untimed(words), time=time)


def _untimed(words):
    return [Word(word.word, extra=word.extra) for word in words]
