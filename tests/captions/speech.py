"""Updates in few words, and the cues that they give."""

import json
from dataclasses import replace
from itertools import zip_longest

from captions.parsers import by_ttconv
from virgule import RestoredWord, Update, Word
from virgule.captions.captioner import Captioner, CaptionerState
from virgule.captions.files import render
from virgule.captions.profiles import PROFILES
from virgule.wire import update_to_json

BBC = PROFILES["bbc"]

NEWS = (
    "Good evening. / Heavy snow has closed roads across Scotland and the north of England. / "
    "In Glasgow, more than forty schools stayed shut on Monday, and trains to London were cancelled. / / / / "
    "So how long will the cold last?"
)
AWKWARD = "Type <script> or <b>bold</b> --> then R&D & &amp; {\\an8} stay as typed."


def said(text, start=0.0, pace=0.4, speaker=None):
    """Restored words, back to back. `/` is a pause of 1 s, `A:` a speaker, and `_` a space inside a word."""
    words = []
    for token in text.split(" "):
        if len(token) == 2 and token[0].isupper() and token[1] == ":":
            speaker = token[0]
        elif token == "/":
            start += 1
        else:
            times = (None, None) if start is None else (round(start, 3), round(start := start + pace, 3))
            text, is_last = token.replace("_", " "), token.endswith((".", "?")) and token != "Mr."
            words.append(RestoredWord(Word(token.lower(), *times, speaker=speaker), text, 0.9, is_last))
    return words


def untimed(text):
    return said(text, start=None)


class Run:
    """Numbers one run's updates."""

    def __init__(self, stream="news", run="1", **fields):
        self.fields = {"stream": stream, "run": run, "language": "en", "shift": 0.0, **fields}
        self.seq = self.index = 0
        self.time = 0.0

    def update(self, committed=(), pending=(), **fields):
        ends = [word.source.end for word in (*committed, *pending) if word.source.end is not None]
        self.time = fields.get("time", ends[-1] if ends else self.time)
        usual = {"time": self.time, "cause": "input", "offset": 0, "config": "test", "closed": False}
        update = Update(
            seq=self.seq,
            index=self.index,
            committed=committed,
            pending=pending,
            **usual | self.fields | fields,
        )
        self.seq, self.index = self.seq + 1, self.index + len(committed)
        return update

    def close(self, committed=(), **fields):
        return self.update(committed, cause="close", closed=True, **fields)

    def word_by_word(self, words):
        return [self.update([word], words[at + 1 : at + 2]) for at, word in enumerate(words)]

    def whole(self, words):
        return [*self.word_by_word(words), self.close()]


def cues_of(updates, profile=BBC, **limits):
    captioner = Captioner("news", replace(profile, **limits), CaptionerState())
    return [cue for update in updates for cue in captioner.push(update).cues] + captioner.flush().cues


def lines_of(text, profile=BBC, language="en", **limits):
    return [list(cue.lines) for cue in cues_of([Run(language=language).close(said(text))], profile, **limits)]


def rendered(updates, format, profile=BBC):
    return "".join(render(updates, format, profile))


def roll_up_rows(updates, profile=BBC):
    """The rows of the SCC file, each once, as ttconv reads them. It gives the whole screen at each roll."""
    return [text.split("\n")[-1] for _, _, text in by_ttconv(rendered(updates, "scc", profile), "scc")]


def styled(words, *displays):
    """The words with a house style's text. `None` leaves a word as it is."""
    return [replace(word, display=display) for word, display in zip_longest(words, displays)]


def as_lines(updates):
    return "".join(json.dumps(update_to_json(update)) + "\n" for update in updates)


def plain(text):
    """The words of `said(text)`, as running text."""
    return " ".join(word.text for word in said(text))
