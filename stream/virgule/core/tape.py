"""One stream's words, with cursors. Whatever changes a pending word says from where, by `touch`."""

from virgule.core.context import Context
from virgule.core.typesetting import SentenceState, Typeset
from virgule.core.words import PendingWord, WordKind, tag_words_left
from virgule.script import Follower, Place
from virgule.text.words import TURN_SIGN


class Tape:
    """The pending words, and what is kept of the committed ones before them."""

    def __init__(self) -> None:
        self.committed = 0
        """How many words have been committed."""
        self.pending: list[PendingWord] = []
        """Words that will not be revised come first, and then those of the open partial."""
        self.read = self.pending
        """Those of them that the model reads. It is the very same list unless some are fillers or tags."""
        self.context = Context()
        self.sentence = SentenceState()
        """Where the committed text has left off."""
        self.previews: list[Typeset] = []
        """The pending words as they are shown, as far as that is still right."""
        self.stale = False
        """The words have changed since the model last saw them."""
        self.encoded = 0
        """How many words the stream had received when the encoder last ran."""
        self.silence_level = 0
        """How many of the model's steps of silence had passed when it last saw the words."""
        self.open_tag = 0
        """How many of the pending words may belong to a tag that a committed word opened."""
        self.turns = 0
        """How many `>>` signs have been committed."""
        self.follower: Follower | None = None
        self.saved_place: Place | None = None
        """The place in the script of a stream that was loaded, until it has a follower."""

    @property
    def place(self) -> Place | None:
        return self.follower.place if self.follower else self.saved_place

    @property
    def received(self) -> int:
        return self.committed + len(self.pending)

    def touch(self, at: int = 0) -> None:
        """Note that the pending words from `at` on are new, changed or gone."""
        pending = self.pending
        spoken = [word.spoken for word in pending[at:] if word.lexeme.is_read]
        if self.read is pending and at + len(spoken) == len(pending):
            self.context.replace(at, spoken)
            del self.previews[at - 1 if at else 0 :]  # a word's writing may depend on the next
        else:
            read = [word for word in pending if word.lexeme.is_read]
            self.read = pending if len(read) == len(pending) else read
            self.context.replace(0, [word.spoken for word in read])
            self.previews.clear()

    def forget_context(self) -> None:
        self.context, self.follower, self.saved_place = Context(), None, None
        self.touch()

    def previews_after(self, typeset: list[Typeset]) -> list[Typeset]:
        """The previews that stay right if the first words go out as `typeset`. Most go as they were shown."""
        count, previews = len(typeset), self.previews
        is_as_shown = count < len(previews) and (
            not count or previews[count - 1].sentence == typeset[-1].sentence
        )
        return previews[count:] if is_as_shown else []

    def commit(self, count: int, sentence: SentenceState) -> list[PendingWord]:
        """Count the first words as committed, with the text left at `sentence`, and return them."""
        words = self.pending[:count]
        del self.pending[:count]
        self.committed += count
        self.sentence = sentence
        if self.read is not self.pending:
            count = sum(word.lexeme.is_read for word in words)
            del self.read[:count]
            for word in words:
                if word.kind is WordKind.TAG:
                    self.open_tag = tag_words_left(word, self.open_tag)
                    self.turns += word.token.word.startswith(TURN_SIGN)
        self.context.commit(count)
        if self.follower:
            self.follower.commit(count)
        return words
