"""What the script says of each pending word of a stream. The same words always give the same hints."""

from collections.abc import Sequence
from itertools import pairwise, zip_longest
from typing import NamedTuple

from virgule.display import NumberPart, changes_meaning, continues_number, is_negation, number_part
from virgule.script.figures import NUMBERS, has_sign
from virgule.script.hints import Hint, hint_at, hint_for, spelled_like, written
from virgule.script.index import Script
from virgule.script.names import name_heard
from virgule.script.pairing import EDGE_WORDS, Kind, Pair, pairs_around, with_misheard
from virgule.script.tracking import (
    LONGEST_GAP_WORDS,
    Beam,
    Place,
    Run,
    advance,
    after_edit,
    is_being_read,
    is_between_stories,
    runs,
    save_place,
)
from virgule.script.typed import is_figure, key_of
from virgule.text.labels import ABBREVIATION_DOT, Label
from virgule.text.languages import conventions
from virgule.text.words import spoken_form

_CONTEXT_WORDS = 2 * LONGEST_GAP_WORDS
_NAMES_WORDS = 1000
"""A story's names serve for this many words after it."""
_WAIT_WORDS = 6
"""A speaker who says so many words that are nothing like the script is no longer waited for."""
_BESIDE_ANCHOR, _AT_A_SLIP, _INSIDE_GAP = 0.8, 0.6, 0.4
"""The trust in a mark next to a misheard word, next to one that is added or left out, and further in."""
_NO_HINT = Hint()


class _Name(NamedTuple):
    """A name of the last story, and how many heard words say it."""

    shown: str
    words: int


class Follower:
    """Follows one stream. A new one, made from `place` and the last committed words, carries on the same."""

    def __init__(
        self, script: Script, language: str, place: Place | None = None, committed: Sequence[str] = ()
    ) -> None:
        self.script, self.language = script, language
        self._words, self._keys, self._beams = ["", ""], ["", ""], [Beam(), Beam()]
        self._names: list[_Name | None] = [None, None]
        self._first = 2
        """The place in those lists of the first pending word."""
        if place and place.digest != script.digest:
            self._beams[-1] = after_edit(script, place, len(committed[-_CONTEXT_WORDS:]))
        self._hear(committed[-_CONTEXT_WORDS:])
        if place and place.digest == script.digest:
            self._beams[-1] = place.beam
        self._first = len(self._words)

    @property
    def place(self) -> Place:
        """Where the committed words have left off."""
        return save_place(self.script, self._beams[self._first - 1])

    def commit(self, count: int) -> None:
        """Move past the first words of those that `hints` was last given."""
        self._first += count
        if (old := self._first - _CONTEXT_WORDS) > 0:
            del self._words[:old], self._keys[:old], self._beams[:old], self._names[:old]
            self._first -= old

    def hints(self, pending: Sequence[str]) -> list[Hint | None]:
        """A hint or None for each pending word, given their spoken forms."""
        self._hear(pending)
        hints: list[Hint | None] = [None] * len(self._words)
        found = runs(self.script, self._beams, self._keys, self._first)
        start = self._first
        for run, following in zip_longest(found, found[1:]):
            start = self._hint_run(
                hints, run, range(start, following.anchors[0][0] if following else len(hints))
            )
        if found:
            self._keep_numbers_whole(hints)
        if (beam := self._beams[-1]).words_since and is_between_stories(self.script, beam):
            for at in range(max(self._first, len(hints) - beam.words_since), len(hints)):
                hints[at] = hints[at] or Hint(waits=True)
        if any(self._names[self._first :]):
            self._hint_names(hints)
        if not is_being_read(self.script, beam):
            return [hint and hint._replace(waits=False) for hint in hints[self._first :]]
        return hints[self._first :]

    def _hear(self, pending: Sequence[str]) -> None:
        """Track the words that are new or changed."""
        script, words, keys, beams, same = self.script, self._words, self._keys, self._beams, self._first
        for word in pending:
            if same == len(words) or words[same] != word:
                break
            same += 1
        del words[same:], keys[same:], beams[same:], self._names[same:]
        for word in pending[same - self._first :]:
            words.append(word)
            keys.append(key_of(word))
            beams.append(beam := advance(script, beams[-1], keys[-3:], word, self.language))
            is_after_story = beam.left >= 0 and 0 < beam.words_since < _NAMES_WORDS
            found = name_heard(words[-2:], script, beam.left, self.language) if is_after_story else None
            self._names.append(found and _Name(written(script, found[0], self.language), found[1]))

    def _hint_run(self, hints: list[Hint | None], run: Run, room: range) -> int:
        """Give hints to a run's words, and to those around it that are in `room`. Return where they end."""
        script, words = self.script, self._words
        anchors = [Pair(heard, heard + 1, at, at + 1) for heard, at in run.anchors]
        pairs = pairs_around(anchors, words, room, script, self.language) if run.trust else anchors
        lined_up = [*with_misheard(pairs, self._keys, room.stop, script)] if run.trust else pairs
        for pair, following in zip_longest(lined_up, lined_up[1:]):
            if pair.end > self._first:
                hints[pair.start : pair.end] = self._hints_of(pair, pairs)
            if not (following and pair.meets(following)):
                self._hint_gap(hints, pair, following, room.stop, run.trust)
            if (last := hints[pair.end - 1]) and "?" in last.label.after and self._was_stated(pair):
                hints[pair.end - 1] = last._replace(label=Label(last.label.after.replace("?", ".")))
        at = pairs[0].start - 1
        while at and words[at] in conventions(self.language).fillers:
            at -= 1
        before = hints[at] or _NO_HINT
        if script.starts_sentence(pairs[0].first) and not before.label.ends_sentence:
            hints[at] = before._replace(label=Label("."), trust=run.trust / 2, waits=not run.trust)
        if not run.trust:
            hints[pairs[0].start :] = [Hint(waits=True)] * (len(words) - pairs[0].start)
        elif run.is_open and len(words) - lined_up[-1].end < (_WAIT_WORDS if run.trust == 1 else 2):
            self._hint_waits(hints, run, pairs)
        return max(pairs[-1].end, self._first)

    def _was_stated(self, last: Pair) -> bool:
        """Whether a question's first word, such as `is` or `do`, was left out of its place."""
        script, heard = self.script, self._keys[max(0, last.end - _CONTEXT_WORDS) : last.end]
        places = range(last.first, max(-1, last.first - LONGEST_GAP_WORDS), -1)
        start = next(filter(script.starts_sentence, places), last.first)
        if not 0 < start < last.first or script.keys[start] not in conventions(self.language).function_words:
            return False
        before, first, second = script.keys[start - 1 : start + 2]
        return (before, second) in pairwise(heard) and (first, second) not in pairwise(heard)

    def _hints_of(self, pair: Pair, pairs: list[Pair]) -> list[Hint]:
        script, language = self.script, self.language
        if pair.kind is Kind.WORD:
            return [hint_for(self._words[pair.start], script, pair.first, language)]
        heard = self._words[pair.start : pair.end]
        first, last = hint_at(script, pair.first, language), hint_at(script, pair.stop - 1, language)
        if pair.kind is Kind.MISHEARD:
            return [
                *[Hint(trust=_BESIDE_ANCHOR)] * (len(heard) - 1),
                Hint(last.label, last.trust * _BESIDE_ANCHOR),
            ]
        is_number = pair.kind is Kind.FIGURE
        shown = [written(script, at, language, in_figure=is_number) for at in range(pair.first, pair.stop)]
        if ABBREVIATION_DOT in last.label.after and not shown[-1].endswith("."):
            shown[-1] += "."  # an ordinal's, as in `am 3. März`
        if_name = pair.kind is Kind.NAME and not script.shows_case(pair.stop - 1)
        spellings = (spelled_like(word, " ".join(shown), language) for word in heard)
        hints = [Hint(trust=1.0, spelling=each, is_followed=True, if_name=if_name) for each in spellings]
        if pair.start >= self._first and (not is_number or self._is_whole(pair, pairs)):
            spans, at = [[shown[0]]] + [[] for _ in heard[1:]], 0
            for word in shown[1:]:  # one that was heard as typed, as `million` is, stays where it was said
                at = heard.index(word, at + 1) if word in heard[at + 1 :] else at
                spans[at].append(word)
            hints = [
                hint._replace(display=" ".join(span), is_tied=True)
                for hint, span in zip(hints, spans, strict=True)
            ]
        hints[0] = hints[0]._replace(opens=first.opens)
        hints[-1] = hints[-1]._replace(
            label=last.label, trust=last.trust, stays_quoted=last.stays_quoted, is_tied=False
        )
        return hints

    def _number_around(self, start: int, end: int) -> range:
        """The run of words that could all be one number with those from `start` to `end`."""
        words, fillers = self._words, conventions(self.language).fillers

        def belongs(word: str) -> bool:
            return word in fillers or number_part(word, self.language) is not NumberPart.NONE

        while start and belongs(words[start - 1]):
            start -= 1
        while end < len(words) and belongs(words[end]):
            end += 1
        return range(start, end)

    def _is_whole(self, figure: Pair, pairs: list[Pair]) -> bool:
        """Whether the script has all of the number that was said: `forty` is not its 40 if `two` follows."""
        paired = {at for pair in pairs for at in range(pair.start, pair.end)}
        paired |= set(range(min(pairs[0].start, self._first))) if pairs[0].kind is Kind.WORD else set()
        words, language, end = self._words, self.language, figure.end
        around = self._number_around(figure.start, end)
        is_link = end < len(words) and number_part(words[end], language) is NumberPart.LINK
        if is_link and not continues_number(words[end - 1], words[end], language):
            around = range(around.start, end)
        is_in_step = any(pair.meets(figure) or figure.meets(pair) for pair in pairs)
        if end - figure.start == 1 and not is_in_step:  # a lone `one` or `first` is too common to tell by
            return False
        is_unit = end in around and number_part(words[end], language) is NumberPart.UNIT
        if end not in paired and (is_unit or has_sign(["1", *words[end : end + 2]], language)):
            return False
        is_led = (before := figure.start - 1) in around and before not in paired  # as by `point` or `half`
        if is_led and changes_meaning(words[before:end], words[before + 1 : end], language):
            return False
        return all(at in paired or number_part(words[at], language) not in NUMBERS for at in around)

    def _hint_gap(
        self, hints: list[Hint | None], pair: Pair, following: Pair | None, end: int, scale: float
    ) -> None:
        """Share out the marks after a pair, where the words up to the next are not the typed ones."""
        script, language, fillers = self.script, self.language, conventions(self.language).fillers
        between = range(pair.end, following.start if following else end)
        heard = [at for at in between if self._words[at] not in fillers]
        typed = [
            hint_at(script, at, language).label
            for at in range(pair.stop, following.first if following else 0)
        ]
        label, trust = hint_at(script, pair.stop - 1, language)[:2]
        if heard and typed:
            trust *= _BESIDE_ANCHOR
            for number, at in enumerate(heard) if abs(len(heard) - len(typed)) <= EDGE_WORDS else ():
                share = typed[number * len(typed) // len(heard) : (number + 1) * len(typed) // len(heard)]
                hints[at] = Hint(max(share, key=lambda each: each.mark, default=Label()), _INSIDE_GAP * scale)
            ends = [each for each in typed[len(heard) - 1 :] if each.ends_sentence]
            hints[heard[-1]] = Hint([*ends, typed[-1]][0], _BESIDE_ANCHOR * scale)
            opens = hint_at(script, pair.stop, language).opens
            hints[heard[0]] = (hints[heard[0]] or _NO_HINT)._replace(opens=opens)
        elif typed:  # a sentence that is cut short still ends
            label, trust = next((each for each in (label, *typed) if each.ends_sentence), label), _AT_A_SLIP
        elif following and heard:
            trust *= _AT_A_SLIP
        elif not following and pair.stop in script.stories[pair.first]:
            trust *= _AT_A_SLIP if heard else _BESIDE_ANCHOR
            self._hint_other_number(hints, pair, end, scale)
        elif not following and label.ends_sentence:
            trust, scale = trust * _BESIDE_ANCHOR, max(scale, _BESIDE_ANCHOR)
        if heard and label.ends_sentence and is_negation(self._words[heard[0]], language):
            trust = 0.0  # it is likelier to end this sentence than to begin the next, but the model may know
            if following and not typed and len(heard) == 1:
                hints[heard[0]] = Hint(label, _INSIDE_GAP * scale)
        if hint := hints[pair.end - 1]:
            hints[pair.end - 1] = hint._replace(label=label, trust=trust * scale)

    def _hint_other_number(self, hints: list[Hint | None], pair: Pair, end: int, scale: float) -> None:
        """A number that is said in place of the typed one takes its mark, though no anchor follows."""
        script, language, at = self.script, self.language, pair.stop
        around = range(pair.end, min(end, self._number_around(pair.end, pair.end).stop))
        said = [own for own in around if number_part(self._words[own], language) is not NumberPart.LINK]
        if not said or number_part(script.keys[at], language) not in NUMBERS:
            return
        while not script.words[at].after and at + 1 in script.stories[at]:
            if number_part(script.keys[at + 1], language) in (NumberPart.NONE, NumberPart.LINK):
                break
            at += 1
        hints[said[-1]] = Hint(hint_at(script, at, language).label, _AT_A_SLIP * scale)

    def _hint_waits(self, hints: list[Hint | None], run: Run, pairs: list[Pair]) -> None:
        """The words since the run was last proved wait for more, and a figure waits for its end."""
        script, end, start, at = self.script, len(self._words), run.proved, run.anchors[-1][1]
        held = range(0)
        if any(map(is_figure, script.keys[max(0, at - EDGE_WORDS) : at + 1 + EDGE_WORDS])):
            held = self._number_around(end, end)
            held = range(
                max(held.start, *(pair.end for pair in pairs[:-1] if pair.kind is Kind.WORD), 0), end
            )
            start = min(start, held.start, run.anchors[-2][0] + 1 if run.anchors[1:] else start)
        if pairs[-1].stop == script.stories[at].stop and pairs[-1].end < (held.start if held else end):
            return  # the story is over
        for place in range(max(start, self._first), end):
            hint = hints[place] or _NO_HINT
            is_held = place in held and place + 1 < end and len(held) <= LONGEST_GAP_WORDS
            hints[place] = hint._replace(waits=True, is_tied=hint.is_tied or is_held)

    def _keep_numbers_whole(self, hints: list[Hint | None]) -> None:
        """Where a spoken number is longer than the typed one, a mark moves to its end."""
        words, language = self._words, self.language
        for at in range(self._first, len(words) - 1):
            if not (hint := hints[at]) or hint.trust == 1 or not hint.label.after:
                continue
            following, rest = hints[at + 1] or _NO_HINT, words[at + 1 : self._number_around(at, at + 1).stop]
            goes_on = any(number_part(word, language) is not NumberPart.LINK for word in rest[:3])
            is_link = number_part(words[at], language) is NumberPart.LINK and not hint.is_followed
            is_inside = is_link or continues_number(words[at], words[at + 1], language)
            is_own = following.is_followed and (
                hint.is_followed or (hint.label.ends_sentence and not is_link)
            )
            if goes_on and is_inside and not is_own:
                hints[at] = hint._replace(label=Label(), trust=_BESIDE_ANCHOR)
                if not following.is_followed:
                    hints[at + 1] = following._replace(label=hint.label, trust=hint.trust)

    def _hint_names(self, hints: list[Hint | None]) -> None:
        """Give unscripted words the spelling of the rare names in the story that was last followed."""
        for end in range(len(hints), self._first, -1):
            if not (name := self._names[end - 1]) or (start := end - name.words) < self._first:
                continue
            if any(hint and (hint.spelling or hint.display is not None) for hint in hints[start:end]):
                continue
            for at in range(start, end):
                spelling = spelled_like(self._words[at], name.shown, self.language)
                display = (
                    None
                    if self._words[start:end] == [spoken_form(name.shown)]
                    else name.shown * (at == start)
                )
                hints[at] = (hints[at] or _NO_HINT)._replace(
                    spelling=spelling, display=display, if_name=True, is_tied=at + 1 < end
                )
