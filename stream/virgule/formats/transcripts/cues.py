"""A cue is a text with a start and an end. Subtitles, LRC and tables all make their words from cues here.

Styling is dropped, and a cue's time is shared out among its words.
"""

import html
import re
from collections.abc import Iterator
from dataclasses import replace

from virgule.formats.pieces import joined
from virgule.formats.words import spread, tokens, word_by_word
from virgule.messages import Hypothesis, Word

CLOCK = r"(?:\d{1,4}:)?\d{1,4}:\d\d?(?:[.,]\d{1,9})?"
INLINE_TIME = re.compile(rf"<({CLOCK})>")
ADJOINING_S = 0.05
"""A cue that starts so near the last one's end follows straight on."""

_SPEAKER = re.compile(r"\s*(?:\(speaker (\d+|\?)\)|\[(SPEAKER_\d+)\]: ?)")
"""These are the labels of whisper.cpp and WhisperX."""
_TURN, _UNKNOWN_VOICE = "[SPEAKER_TURN]", "<v Speaker?>"
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s+([^<>]+)>", re.IGNORECASE)
# Styling is a tag that these formats have, or any that the cue closes. `<unk>` is a word.
_STYLING = re.compile(
    r"<rt>.{0,200}?(?:</rt>|(?=</ruby>))|</[a-z]+>|<(?:[bciusv]|lang|ruby|font|span)(?:[.\s][^<>]*)?>"
    r"|\{\\[^{}]*\}|[\u200e\u200f]",
    re.IGNORECASE,
)
_TAG = re.compile(r"<(/?)(?!v\b|rt\b)([a-z]+)(?:[.\s][^<>]*)?>", re.IGNORECASE)
_MARKUP = re.compile(r"[<&\\\[\u200e\u200f]")
_BREAK = re.compile(r"<br\s*/?>|\\N|\[br\]")


class CueReader:
    """Turns cues into finals.

    whisper.cpp puts a space before each word, and may end a cue inside one. So where cues tend to begin with
    a space, one that has none goes on with the last word, which is held until then.
    """

    def __init__(self, stream: str) -> None:
        self._stream = stream
        self._held: list[Word] = []
        self._cues = self._spaced_cues = 0
        self._end = 0.0
        self._is_new_turn = False

    def finish(self) -> Iterator[Hypothesis]:
        return self._finals("", self._end, self._end)

    def _finals(
        self, text: str, start: float, end: float, speaker: str | None = None
    ) -> Iterator[Hypothesis]:
        label, text = without_speaker(text.replace(_UNKNOWN_VOICE, ""))
        text, turn, rest = text.partition(_TURN)
        words, held = _words(text + rest, start, end, speaker or label), self._held
        if words:
            is_spaced = plain(text)[:1].isspace()
            self._cues, self._spaced_cues = self._cues + 1, self._spaced_cues + is_spaced
            if self._is_new_turn:
                held.append(Word(">>", start, start, speaker=words[0].speaker))
            elif held and not is_spaced and start - self._end <= ADJOINING_S and self._has_pieces(len(words)):
                words[0] = joined(held.pop(), words[0])
        is_open = bool(words) and self._has_pieces() and (len(words) == 1 or words[-1].word[-1].isalnum())
        self._held, self._end = [words.pop()] if is_open else [], end
        self._is_new_turn = bool(turn) or (self._is_new_turn and not (words or self._held))
        return word_by_word(held + words, self._stream)

    def _has_pieces(self, words: int = 1) -> bool:
        """One word may be in several pieces, whereas few cues of several words begin inside one."""
        return self._spaced_cues * (5 if words == 1 else 2) > self._cues


def seconds_of(time: str) -> float:
    """Read `01:02.500`, `00:01:02,500` or `62.5s`."""
    parts = reversed(time.removesuffix("s").replace(",", ".").split(":"))
    return round(sum(float(part) * 60.0**power for power, part in enumerate(parts)), 3)


def without_speaker(text: str) -> tuple[str | None, str]:
    """Return the speaker that a line opens with, if one is known, and its words."""
    if not (label := _SPEAKER.match(text)):
        return None, text
    return None if label[1] == "?" else label[1] or label[2], text.replace(label[0].lstrip(), "")


def plain(text: str) -> str:
    if not _MARKUP.search(text):
        return text
    return html.unescape(_STYLING.sub("", _BREAK.sub(" ", INLINE_TIME.sub("", text))))


def _words(text: str, start: float, end: float, speaker: str | None) -> list[Word]:
    """Split a cue. Times inside it, as in `good<00:00:01.200> evening`, part it into shorter stretches."""
    if not _MARKUP.search(text):
        return spread(text, start, end, speaker)
    closed = {name.lower() for slash, name in _TAG.findall(text) if slash}
    text = _TAG.sub(lambda tag: "" if not tag[1] and tag[2].lower() in closed else tag[0], text)
    pieces = INLINE_TIME.split(text)
    edges = [start, *map(seconds_of, pieces[1::2]), end]
    words: list[Word] = []
    is_mid_word = False
    for at, piece in enumerate(pieces[::2]):
        said = plain(piece)
        stretch = spread(said, edges[at], edges[at + 1])
        turns = _VOICE.split(piece)
        speakers = [speaker, *(html.unescape(name).strip() for name in turns[1::2])]
        voices = [name for name, turn in zip(speakers, turns[::2], strict=True) for _ in tokens(plain(turn))]
        speaker = speakers[-1]
        if speaker:
            stretch = [replace(word, speaker=voice) for word, voice in zip(stretch, voices, strict=False)]
        if is_mid_word and stretch and not said[0].isspace():
            words[-1] = joined(words[-1], stretch.pop(0))
        words += stretch
        is_mid_word = not said[-1].isspace() if said else is_mid_word
    return words
