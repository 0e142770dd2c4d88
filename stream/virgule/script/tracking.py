"""Where in the script a speaker is, judged by the *anchors*: the words that are heard as they were typed.

A *track* is one guess. Its score is the log of its odds against the speech being unscripted: an anchor adds
its weight, and any other word costs a little. While the best track is in step, it is the only one. Otherwise
the index proposes new ones, which start from the odds against any one place.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from virgule.display import NumberPart, number_part
from virgule.script.index import Script
from virgule.script.names import ALIKE_WORDS, likeness
from virgule.script.typed import is_figure, key_of
from virgule.text.languages import conventions

LONGEST_GAP_WORDS = 24

_LOWEST, _PROMISING, _SURE, _HIGHEST = -6.0, 2.5, 7.0, 14.0
"""A new track is dropped below the first score, waited for from the second, and followed from the third.
None grows past the last, so that a track is let go some ten words after the speaker leaves it."""
_MISS, _SPELLED, _MISHEARD, _AFTER_STORY, _SLIP, _SKIP = 1.2, 0.2, -1.0, 4.0, 1.0, 0.7
"""The costs of a word that is out of place, that may be part of a figure or an acronym, that sounds like one
that is due, or that comes after the story's end; of getting back in step; and of skipping a typed word."""
_BACK_IN_STEP, _RARE = 12.0, 5.0
"""After a slip, a track is proved again at this score, by two anchors in a row or by one of this weight."""
_REACH_WORDS = 6
_NEAR_WORDS = 200
_NEXT_STORY_WORDS = 4
_MOST_TRACKS = 5
_CREDIT_A_WORD, _READING_CREDIT, _MOST_CREDIT = 4, 50, 400
_WORDS_A_CREDIT = 500
"""A longer script has more stock phrases, so it takes more credit to be waited for."""
_OPENING_WORDS = 8


class Track(NamedTuple):
    score: float
    at: int
    """The place of the last anchor."""
    gap: int
    """How many words have been heard since."""
    peak: float
    """The highest score that it has had in this story."""
    parent: int
    """Which of the previous word's tracks this continues, or -1 if it is new."""


class Beam(NamedTuple):
    """All that is known after a word."""

    tracks: tuple[Track, ...] = ()
    """The best comes first."""
    left: int = -1
    """Where the script was last followed."""
    words_since: int = 0
    credit: int = 0
    """It grows with each word that is followed, and shrinks slowly with any other."""


class Place(NamedTuple):
    """A stream's beam as it is saved. It has none of the script's words."""

    digest: str
    beam: Beam
    opening: int
    """How the story that was last followed opens."""
    offset: int
    """Where in that story it was left."""


class Run(NamedTuple):
    """The words that one track accounts for."""

    anchors: list[tuple[int, int]]
    """Each one's place among the heard words, and in the script."""
    trust: float
    """It is 1 once the track has had the highest score, and 0 while it is only promising."""
    is_open: bool
    """It is still the best."""
    proved: int
    """The last heard word at which it was clearly in step, or -1 if that is a committed one."""


def advance(script: Script, beam: Beam, keys: Sequence[str], spoken: str, language: str) -> Beam:
    """The beam after one more word, `spoken`. `keys` are those of the last three words, with this one's."""
    key, typed = keys[-1], script.keys
    if beam.tracks:
        score, at, gap, peak, _ = beam.tracks[0]
        if not gap and score >= _SURE and at + 1 in script.stories[at] and typed[at + 1] == key:
            score = min(score + script.weights[key], _HIGHEST)
            return _after(beam, (Track(score, at + 1, 0, max(peak, score), 0),))

    found: list[Track] = []
    for parent, (score, at, gap, peak, _) in enumerate(beam.tracks):
        ahead = typed[at + 1 : at + 2 + gap + _REACH_WORDS]
        story = script.stories[at]
        if key in ahead:
            skipped = ahead.index(key)
            gain = script.weights[key] - _SLIP * bool(gap or skipped) - _SKIP * max(0, skipped - gap)
            if at + 1 + skipped not in story and script.words[story[-1]].ends_sentence:
                # The next story is a likely one to be read next, and no more than that.
                found.append(Track(min(score, 1.0) + gain, at + 1 + skipped, 0, 0.0, -1))
            else:
                found.append(Track(score + gain, at + 1 + skipped, 0, max(peak, score + gain), parent))
                if not (gap or skipped):
                    continue
        is_likely = peak >= _SURE or score > 0
        cost = _cost_of_miss(spoken, ahead[: story.stop - at - 1], gap, language) if is_likely else _MISS
        if gap < (LONGEST_GAP_WORDS if peak >= _SURE or cost < _MISS else 2):
            found.append(Track(score - cost, at, gap + 1, peak, parent))
    for at in script.find(*keys):
        count = 3 if at > 1 and typed[at - 2] == keys[0] else 2
        score = sum(map(script.weights.__getitem__, keys[-count:]))
        found.append(Track(score - _cost_of_entry(script, at + 1 - count, beam), at, 0, 0.0, -1))
    return _after(beam, _best(found) if found else ())


def _after(beam: Beam, tracks: tuple[Track, ...]) -> Beam:
    if tracks and tracks[0].peak >= _HIGHEST and not tracks[0].gap and tracks[0].score >= _SURE:
        return Beam(tracks, tracks[0].at, 0, min(beam.credit + _CREDIT_A_WORD, _MOST_CREDIT))
    return Beam(tracks, beam.left, beam.words_since + 1, max(0, beam.credit - 1))


def _best(found: list[Track]) -> tuple[Track, ...]:
    """The best few tracks, one for each place, and all lowered alike if the first is past the highest."""
    found.sort(reverse=True)
    excess = max(0.0, found[0].score - _HIGHEST)
    best: dict[int, Track] = {}
    for track in found:
        if track.score >= (0.0 if track.peak >= _SURE else _LOWEST) and len(best) < _MOST_TRACKS:
            best.setdefault(track.at, track._replace(score=track.score - excess) if excess else track)
    return tuple(best.values())


def _cost_of_miss(spoken: str, ahead: Sequence[str], gap: int, language: str) -> float:
    if spoken in conventions(language).fillers:
        return 0.0
    if not ahead:
        return _AFTER_STORY
    is_number = number_part(spoken, language) is not NumberPart.NONE and any(map(is_figure, ahead))
    if is_number or len(spoken) == 1:
        return _SPELLED
    due = ahead[max(0, gap - 2) : gap + 3] if len(spoken) > 3 else ()
    return _MISHEARD if any(likeness([key_of(spoken)], key) >= ALIKE_WORDS for key in due) else _MISS


def is_being_read(script: Script, beam: Beam) -> bool:
    """Whether the script is worth waiting for. A stock phrase that it shares with the speech is no sign."""
    is_opening = any(best.at - script.stories[best.at].start < _OPENING_WORDS for best in beam.tracks[:1])
    return is_opening or beam.credit >= min(len(script) // _WORDS_A_CREDIT, _READING_CREDIT)


def is_between_stories(script: Script, beam: Beam) -> bool:
    """Whether a story has only just been read to its end, so that another is likely to start."""
    return (
        beam.left >= 0
        and beam.words_since <= _NEXT_STORY_WORDS
        and beam.left + 2 >= script.stories[beam.left].stop
    )


def _cost_of_entry(script: Script, at: int, beam: Beam) -> float:
    """The log of the odds against a speaker taking up the script at a place."""
    story = script.stories[at]
    left = beam.left
    if at == story.start:
        return math.log(len(script.openings)) + (0.0 if is_between_stories(script, beam) else 2.0)
    is_near = left in story and -_REACH_WORDS < at - left < _NEAR_WORDS
    choices = _NEAR_WORDS / 10 if is_near else max(len(script), 10 * _NEAR_WORDS)
    return math.log(choices) + (2.0 if script.starts_sentence(at) else 4.0)


def runs(script: Script, beams: Sequence[Beam], keys: Sequence[str], first: int) -> list[Run]:
    """Trace the best tracks back over the heard words from `first` on. Each word has its beam and its key."""
    found: list[Run] = []
    heard = last = len(beams) - 1
    while heard >= first:
        best = beams[heard].tracks[0] if beams[heard].tracks else None
        if best and (best.peak >= _SURE or (heard == last and not best.gap and best.score >= _PROMISING)):
            anchors, proved, start = _trace(script, beams, keys, first, heard)
            trust = 1.0 if best.peak >= _HIGHEST else 0.5 if best.peak >= _SURE else 0.0
            found += [Run(anchors, trust, heard == last, proved)] if anchors else []
            heard = start
        heard -= 1
    return found[::-1]


def _trace(
    script: Script, beams: Sequence[Beam], keys: Sequence[str], first: int, heard: int
) -> tuple[list[tuple[int, int]], int, int]:
    """The anchors of a word's best track, the last word at which it was proved, and the first that it took.

    Anchors after that proof may be there by chance. They count only if the newest word is one of them.
    """
    track, anchors, proved = beams[heard].tracks[0], list[tuple[int, int]](), -1
    while heard >= first:
        earlier = beams[heard - 1].tracks[track.parent] if track.parent >= 0 else None
        if not track.gap:
            is_next = not earlier or (not earlier.gap and earlier.at + 1 == track.at)
            is_telling = is_next or script.weights[keys[heard]] >= _RARE
            if proved < 0 and is_telling and track.score >= min(track.peak, _BACK_IN_STEP):
                proved = heard
            if anchors or proved >= 0 or heard == len(beams) - 1:
                anchors.append((heard, track.at))
        if not earlier:
            break
        heard, track = heard - 1, earlier
    else:
        anchors.append((heard - track.gap, track.at))
    at = track.at
    while heard >= first and at and script.keys[at - 1] == keys[heard - 1]:  # what the index found it by
        heard, at = heard - 1, at - 1
        anchors.append((heard, at))
    return anchors[::-1], proved, heard


def save_place(script: Script, beam: Beam) -> Place:
    if beam.left < 0:
        return Place(script.digest, beam, -1, 0)
    offset = beam.left - script.stories[beam.left].start
    return Place(script.digest, beam, script.opening_of(beam.left), offset)


def after_edit(script: Script, place: Place, words_back: int) -> Beam:
    """What still holds, some words before a place in another version of the script: the last story read."""
    story = script.openings.get(place.opening)
    words_since = max(0, place.beam.words_since - words_back)
    left = story[min(place.offset, len(story) - 1)] if story else -1
    return Beam((), left, words_since, place.beam.credit)
