"""Hypotheses in few words, and a stream to send them to."""

from virgule import Hypothesis, Settings, Word, text_of
from virgule.api import Session
from virgule.core.config import StreamConfig
from virgule.core.snapshot import load_state
from virgule.core.stream import Stream
from virgule.pipeline.processor import Job
from virgule.pipeline.rounds import finish, in_rounds
from virgule.wire import load_json

WORD_S = 0.3


def timed(text, start=0.0):
    """Words of 0.3 s each, back to back. A `/` among them is a pause of 0.5 s."""
    words = []
    for word in text.split():
        end = round(start + (0.5 if word == "/" else WORD_S), 3)
        words += [] if word == "/" else [Word(word, start, end)]
        start = end
    return words


def final(words, **fields):
    return Hypothesis([Word(word) for word in words.split()] if isinstance(words, str) else words, **fields)


def partial(words, **fields):
    return final(words, final=False, **fields)


def committed_text(updates):
    return text_of([word for update in updates for word in update.committed])


def config_of(model, **settings):
    return StreamConfig(lambda _: model, Settings(**settings))


def job_of(hypothesis, offset, run=""):
    return Job(hypothesis.stream, hypothesis, offset, run)


def run_alone(step):
    """Take one step of a stream, with no processor around it."""

    def taken():
        updates.extend((yield from step))

    updates = []
    finish(in_rounds([taken()]))
    return updates


class Live:
    """A session on any model, which keeps its updates."""

    def __init__(self, model, **settings):
        self.config = config_of(model, **settings)
        self.session = Session(Stream.open("test", "0", self.config))
        self.updates = []

    def push(self, *hypotheses):
        for hypothesis in hypotheses:
            self.updates += self.session.push(hypothesis)
        return self

    def speak(self, words):
        """Each word as a final of its own."""
        return self.push(*(final([word]) for word in (final(words).words)))

    def flush(self):
        self.updates += self.session.flush()
        return self

    def close(self):
        self.updates += self.session.close()
        return self

    def reload(self):
        self.session = Session(load_state(load_json(self.session.save())).configure(self.config))
        return self

    @property
    def words(self):
        return [word for update in self.updates for word in update.committed]

    @property
    def spoken(self):
        return " ".join(word.source.word for word in self.words)

    @property
    def text(self):
        return committed_text(self.updates)

    @property
    def pending(self):
        return text_of(self.updates[-1].pending) if self.updates else ""
