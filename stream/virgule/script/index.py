"""A script's words, with an index of where each pair and triple of them stands."""

import hashlib
import math
import zlib
from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np

from virgule import limits
from virgule.errors import InputError, quoted
from virgule.script.typed import TypedWord, is_small, key_of, read_stories

_ID_BITS = 20
_MOST_PLACES = 6
"""Words that stand in more places than this say too little about where the speaker is."""
_OPENING_WORDS = 5
_UNSEEN_WORDS = 200
"""These are counted in with a script's own, or every word of a short one would seem common."""
_MOST_REMEMBERED = 1 << 14

Given = ParamSpec("Given")
Result = TypeVar("Result")


class Script:
    """What a newsroom has typed. A blank line parts stories. It never changes, so streams share it."""

    def __init__(self, text: str = "") -> None:
        if not isinstance(text, str):
            raise InputError(f"a script is made from its text, not from {quoted(text)}")
        if len(text.split(maxsplit=limits.SCRIPT_WORDS)) > limits.SCRIPT_WORDS:
            raise InputError(f"the script has more than {limits.SCRIPT_WORDS:,} words; take out old stories")
        self.digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
        self.words: list[TypedWord] = []
        self.stories: list[range] = []
        """The places of the story that each word is in."""
        distinct: dict[TypedWord, TypedWord] = {}
        for story in read_stories(text):
            self.stories += [range(len(self.words), len(self.words) + len(story))] * len(story)
            self.words += map(distinct.setdefault, story, story)
        keys = {typed: key_of(typed.word) for typed in distinct}
        self.keys = [keys[typed] for typed in self.words]
        self.openings = {self.opening_of(story.start): story for story in dict.fromkeys(self.stories)}

        self.common = {key for typed, key in keys.items() if typed.is_cased and typed.word.islower()}
        """The keys of the words that it has in small letters."""
        self.names = {
            key
            for at, (typed, key) in enumerate(zip(self.words, self.keys, strict=True))
            if typed.is_cased and typed.word[0].isupper() and not self.starts_sentence(at)
        }
        """The keys of those that have a capital in the middle of a sentence."""
        counts = Counter(self.keys)
        self.weights = {
            key: _weight(key, count / (len(self.keys) + _UNSEEN_WORDS)) for key, count in counts.items()
        }
        """How much hearing each word in its place says, as a log of odds."""

        self.memo: dict[tuple[object, ...], Any] = {}
        self._ids = {key: number for number, key in enumerate(counts, 1)}
        ids = np.array([0, 0, *map(self._ids.__getitem__, self.keys)], dtype=np.int64)
        triples = ids[2:] << 2 * _ID_BITS | ids[1:-1] << _ID_BITS | ids[:-2]
        order = np.argsort(triples, kind="stable").astype(np.int64)
        self._triples, self._places = array("q", triples[order].tobytes()), array("q", order.tobytes())

    def __len__(self) -> int:
        return len(self.words)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Script) and other.digest == self.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return f"<Script {self.digest} of {len(self)}>"

    def find(self, first: str, second: str, last: str) -> Sequence[int]:
        """The places of `last` after `second`, and after `first` too if that pair is common."""
        ids = self._ids
        if last not in ids or second not in ids:
            return ()
        code, size = ids[last] << 2 * _ID_BITS | ids[second] << _ID_BITS, 1 << _ID_BITS
        low = bisect_left(self._triples, code)
        if low + _MOST_PLACES < len(self._triples) and self._triples[low + _MOST_PLACES] < code + size:
            code, size = code | ids.get(first, size - 1), 1
            low = bisect_left(self._triples, code, low)
        high = bisect_left(self._triples, code + size, low, min(low + _MOST_PLACES, len(self._triples)))
        return self._places[low:high]

    def starts_sentence(self, at: int) -> bool:
        return at == self.stories[at].start or self.words[at - 1].ends_sentence

    def shows_case(self, at: int) -> bool:
        """Whether a word is typed as it would be in the middle of a sentence."""
        word, key = self.words[at].word, self.keys[at]
        if not self.words[at].is_cased:
            return False
        if not self.starts_sentence(at) or not word[0].isupper() or word[1:] != word[1:].lower():
            return True
        return key in self.names and key not in self.common

    def may_be_name(self, at: int, language: str) -> bool:
        """Whether a word is a name, or could be one for all that its case shows."""
        word, key = self.words[at].word, self.keys[at]
        if len(key) < 2 or word.startswith(("I'", "I’")):
            return False
        return (
            not word.islower() if self.shows_case(at) else not (key in self.common or is_small(key, language))
        )

    def opening_of(self, at: int) -> int:
        """A checksum of how a word's story opens, by which the story is known again in an edited script."""
        story = self.stories[at]
        opening = " ".join(self.keys[story.start : min(story.stop, story.start + _OPENING_WORDS)])
        return zlib.crc32(opening.encode(errors="replace"))


def remembered(
    work: Callable[Concatenate[Script, Given], Result],
) -> Callable[Concatenate[Script, Given], Result]:
    """Keep a function's results with the script, so that they go when an edit replaces it."""

    def recalled(script: Script, /, *given: Given.args, **named: Given.kwargs) -> Result:
        key = work.__name__, given
        result: Result | None = script.memo.get(key)
        if result is None:
            if len(script.memo) >= _MOST_REMEMBERED:
                script.memo.clear()
            result = script.memo[key] = work(script, *given, **named)
        return result

    return recalled


def _weight(key: str, share: float) -> float:
    """A short script cannot tell which words are common, but a word's length can."""
    return round(min(max(-math.log(share), 2.0), 1.0 + 0.8 * len(key), 6.0), 1)
