"""Giving every committed word a time, on one timeline that never goes back.

An update's `shift` does that within a run. This also covers a stream's later runs, words that have no
times, and times that overlap or step backwards.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from virgule.captions.cues import COLOURS, NOTE_SIGNS, TURN_SIGN, WHITE, Captions, TimedWord
from virgule.captions.profiles import CaptionProfile
from virgule.formats.pacing import WORD_S
from virgule.messages import RestoredWord, Update, Word
from virgule.text.words import is_tag

_SHORTEST_WORD_MS = 50
_FASTEST_PACE_MS = 150
_BETWEEN_RUNS_MS = 1000
_OVERLAP_MS = 5000
"""How far a new run's `origin` may put it behind the last run, and still be believed."""
_STRAY_S = 60
"""A word that claims to be this far ahead of the audio would drag every later one with it."""
_SONG_PAUSE_MS = 2000
"""A note sign that comes after a longer pause opens a sung line, whatever came before."""
_PREVIEW_WORDS = 32
"""So many pending words are looked at, which is more than a span has or a row can hold."""
_LONGEST_NAME = 30

_RECOGNISERS_LABEL = re.compile(
    r".|[A-Z]{2}|.*[\d_].*|(?i:speaker|spk|guest|unknown|unidentified)(\W.*|[A-Z])?"
)
_BETWEEN_CORRECTED_WORDS = re.compile("(?<!^--) (?!--$)")
"""A correction's dashes stay with its first word and its last."""
_SPACES = re.compile(r"[^\S\u00a0\u202f]+")
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\ufffe\uffff]")


@dataclass(slots=True)
class Timeline:
    """Where one stream has got to, in its audio and among its speakers. Times are in milliseconds."""

    run: str | None = None
    shift: float = 0.0
    run_time: int = 0
    """The time of the last update, on the run's own timeline."""
    offset: int = 0
    """What is added to the run's times to put them on this timeline."""
    origin: float | None = None
    """The Unix time of 0, if the recogniser gave one."""
    time: int = 0
    """Where the audio had got to at the last update."""
    wall: float | None = None
    """When the last update arrived, in a live stream."""
    earliest: int = 0
    """Where the next word may start."""
    reached: int = 0
    """The last word's end."""
    pending_from: int | None = None
    """Where the first pending word probably starts."""
    speaker: str | None = None
    """The recogniser's label for whoever spoke last."""
    speaker_name: str | None = None
    colours: dict[str, str] = field(default_factory=dict)
    """The latest speakers' colours, in the order in which they last spoke."""
    after_break: bool = False
    after_sentence: bool = False
    in_song: bool = False
    """A note sign has opened a sung line, and none has closed it."""

    def now(self, wall: float | None) -> int:
        """Where the audio has probably got to. Silence sends no updates, so the wall clock carries it on."""
        if wall is None or self.wall is None:
            return self.time
        return self.time + _ms(max(0.0, wall - self.wall))

    def place(
        self, update: Update, profile: CaptionProfile, wall: float | None = None, committed_at: float = 0.0
    ) -> Captions:
        """The update's words as a viewer sees them, with their times."""
        self._follow_clock(update, wall)
        committed, pending = displayed(update.committed), displayed(update.pending[:_PREVIEW_WORDS])
        ends_sentence = committed[-1].sentence_end if committed else self.after_sentence
        shown = [*committed, *_corrections(update, ends_sentence)]
        words = [
            self._append(word, times, update.language, profile, committed_at)
            for word, times in zip(shown, self._times(shown, pending, update, profile), strict=True)
        ]
        is_break = update.cause == "break" or update.closed
        self.after_break |= is_break
        if update.closed:
            self.run = None
        if not pending:
            self.pending_from = None
        elif words or self.pending_from is None:
            self.pending_from = max(self.reached, self.time - len(update.pending) * _ms(WORD_S))
        previews = [self._preview(word, update) for word in pending]
        return Captions(
            update.stream, words, (), previews, self.time if is_break else None, update, committed_at
        )

    def _follow_clock(self, update: Update, wall: float | None) -> None:
        run_time, now = _ms(update.time + update.shift), self.now(wall)
        is_new_run = update.run != self.run or update.seq == 0
        has_begun = self.time > 0 or self.reached > 0
        if has_begun and (is_new_run or update.shift != self.shift):
            by_origin = self._offset_by_origin(update)
            if by_origin is not None:
                self.offset = by_origin
            elif is_new_run:
                self.offset = max(self.reached + _BETWEEN_RUNS_MS, self.time, now - run_time)
            else:  # The recogniser's clock stood still while it was away, but the programme went on.
                self.offset = max(self.offset, now - run_time)
            self.after_break |= is_new_run
        if update.origin and self.origin is None:
            self.origin = update.origin.timestamp() - self.offset / 1000
        is_stopped = run_time == self.run_time and not is_new_run  # as in an idle flush, or with no times
        self.time = max(now, run_time + self.offset) if is_stopped else run_time + self.offset
        self.run, self.shift, self.run_time, self.wall = update.run, update.shift, run_time, wall

    def _offset_by_origin(self, update: Update) -> int | None:
        if update.origin is None or self.origin is None:
            return None
        offset = _ms(update.origin.timestamp() - self.origin)
        return offset if _ms(update.time + update.shift) + offset >= self.reached - _OVERLAP_MS else None

    def _given(self, word: RestoredWord, update: Update) -> int | None:
        """Where the recogniser says that the word starts."""
        start, end = word.source.start, word.source.end
        if start is None and end is not None:
            start = max(0.0, end - WORD_S)
        if start is None or 0 < update.time < start - _STRAY_S:
            return None
        return _ms(start + update.shift) + self.offset

    def _times(
        self,
        words: Sequence[RestoredWord],
        pending: Sequence[RestoredWord],
        update: Update,
        profile: CaptionProfile,
    ) -> Iterator[tuple[int, int]]:
        """Each word's start and end. They come lazily, since a guess depends on the word before."""
        starts = [self._given(word, update) for word in (*words, *pending[:1])]
        for is_untimed, group in groupby(range(len(words)), lambda at: starts[at] is None):
            run = list(group)
            if is_untimed:
                following = starts[run[-1] + 1] if run[-1] + 1 < len(starts) else None
                yield from self._guesses([words[at] for at in run], following, update, profile)
                continue
            for at in run:
                start, end = starts[at] or 0, words[at].source.end
                yield start, start + _ms(WORD_S) if end is None else _ms(end + update.shift) + self.offset

    def _guesses(
        self, words: Sequence[RestoredWord], following: int | None, update: Update, profile: CaptionProfile
    ) -> Iterator[tuple[int, int]]:
        """A comfortable pace, or a faster one if the next timed word or the stream's clock calls for it."""
        paces = [max(_ms(WORD_S), profile.reading_ms(1, len(word.text) + 2)) for word in words]
        start, needed = max(self.reached, self.offset), sum(paces)
        if following is None and update.cause in ("idle", "expired"):  # said well before the flush
            start, room = max(start, self.pending_from or 0), needed
        elif following is None:
            needed += len(update.pending) * _ms(WORD_S)
            # With no clock of its own, a stream that comes far faster than speech is a recording.
            has_clock = update.time > 0 or self.time - self.offset > (start + needed - self.offset) / 2
            room = self.time - start if has_clock else needed
            start += max(0, room - needed)
        else:
            room = following - start
            if self.after_sentence or self.after_break or not self.reached:  # they lead into what follows
                start += max(0, room - needed)
        least = _FASTEST_PACE_MS if following is None else _SHORTEST_WORD_MS
        for pace in paces:
            end = start + max(least, min(pace, pace * room // needed))
            yield start, end
            start = end

    def _append(
        self,
        word: RestoredWord,
        times: tuple[int, int],
        language: str,
        profile: CaptionProfile,
        committed_at: float,
    ) -> TimedWord:
        if self.after_break:
            self.speaker, self.speaker_name, self.colours, self.in_song = None, None, {}, False
        start, end = max(times[0], self.earliest), times[1]
        speaker, name, turn, named = self._attribute(word)
        is_note, closes_song = _is_note(word), self._closes_song(word, start)
        self.speaker, self.speaker_name = speaker, name
        self.in_song = not closes_song if is_note else self.in_song
        self.after_sentence = closes_song if is_note else word.sentence_end
        self.earliest = start + _SHORTEST_WORD_MS
        self.reached = max(self.earliest, min(end, max(start, self.time) + _ms(_STRAY_S)))
        timed = TimedWord(
            word.text,
            start,
            self.reached,
            language,
            name or speaker,
            turn=turn,
            named=named,
            colour=self._colour(speaker) if speaker and profile.colours_speakers else WHITE,
            after_break=self.after_break,
            sentence_end=self.after_sentence,
            join=word.join,
            closes_song=closes_song,
            arrived=self.wall or 0.0,
            committed_at=committed_at,
        )
        self.after_break = False
        return timed

    def _preview(self, word: RestoredWord, update: Update) -> TimedWord:
        """A pending word, as it would be if it were the next to be committed."""
        start = max(self._given(word, update) or self.reached, self.earliest)
        speaker, name, turn, named = self._attribute(word)
        return TimedWord(
            word.text,
            start,
            start,
            update.language,
            name or speaker,
            turn=turn,
            named=named,
            join=word.join,
            closes_song=self._closes_song(word, start),
        )

    def _attribute(self, word: RestoredWord) -> tuple[str | None, str | None, bool, bool]:
        """The word's speaker and their name, whether it starts a turn, and whether to show the name."""
        last, last_name = (None, None) if self.after_break else (self.speaker, self.speaker_name)
        speaker, name = last, last_name
        if word.source.speaker is not None:
            speaker = printable(str(word.source.speaker))
            name = printable(word.speaker_name or "") or (speaker if _is_name(speaker) else None)
        turn = last not in (None, speaker) or word.text.startswith(TURN_SIGN)
        return speaker, name, turn, bool(name) and speaker != last

    def _colour(self, speaker: str) -> str:
        """A speaker keeps a colour until all are taken and a newcomer needs one.

        The speaker who has been silent longest then gives theirs up, so two in a row never share one.
        """
        colours = self.colours
        unused = (colour for colour in COLOURS if colour not in colours.values())
        colours[speaker] = colours.pop(speaker, "") or next(unused, None) or colours.pop(next(iter(colours)))
        return colours[speaker]

    def _closes_song(self, word: RestoredWord, start: int) -> bool:
        return self.in_song and start - self.reached < _SONG_PAUSE_MS and _is_note(word)


def displayed(words: Sequence[RestoredWord]) -> list[RestoredWord]:
    """The words that a viewer sees, each with what is seen as its `text`.

    A house style's span becomes one word that lasts until its last word ends. A hidden word is left out.
    """
    shown: list[RestoredWord] = []
    in_span = False
    for word in words:
        if text := printable(word.text if word.display is None else word.display):
            shown.append(word if text == word.text else replace(word, text=text))
            in_span = word.display is not None
        elif shown:
            last = shown[-1]
            in_span = in_span and not (last.sentence_end or is_tag(word.source.word))
            in_span = in_span and word.source.speaker == last.source.speaker
            if in_span:
                source = replace(last.source, end=word.source.end or last.source.end)
                last = replace(last, source=source)
            ends = last.sentence_end or word.sentence_end
            shown[-1] = replace(last, sentence_end=ends, join=last.join and word.join)
    return shown


def printable(text: str) -> str:
    """Text that cannot end a line or a cue, and that XML can hold. No-break spaces stay."""
    return _CONTROLS.sub("\ufffd", _SPACES.sub(" ", text)).strip()


def _corrections(update: Update, ends_sentence: bool) -> Iterator[RestoredWord]:
    """The phrases that correct earlier words, as words with no times. They leave the sentence as it was."""
    for correction in update.corrections:
        if phrase := printable(correction.display or ""):
            *texts, last = filter(None, _BETWEEN_CORRECTED_WORDS.split(phrase))
            yield from (RestoredWord(Word(""), text, 0.0) for text in texts)
            yield RestoredWord(Word(""), last, 0.0, ends_sentence)


def _is_name(speaker: str) -> bool:
    """Whether a word's `speaker` would tell a viewer anything, as `Anna` does and `A` and `spk_0` do not."""
    return len(speaker) <= _LONGEST_NAME and not _RECOGNISERS_LABEL.fullmatch(speaker)


def _is_note(word: RestoredWord) -> bool:
    return word.text.startswith(NOTE_SIGNS) and not any(map(str.isalnum, word.text))


def _ms(seconds: float) -> int:
    return round(seconds * 1000)
