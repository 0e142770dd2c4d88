"""A stream's transcript, as the log of changes from which a browser builds it."""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice

import msgspec

from virgule.captions.cues import TimedWord
from virgule.captions.timeline import displayed
from virgule.captions.writers.paragraphs import starts_paragraph
from virgule.messages import Correction, RestoredWord, Update
from virgule.repeats import fingerprint
from virgule.wire import Json


class Transcript:
    """One entry for each update that commits, corrects or closes. The oldest are dropped to bound memory.

    An entry says where it stands in its run. So a browser can tell by itself, even of a server that has
    restarted, which entries it has shown and where some were missed.
    """

    def __init__(self) -> None:
        self.count = 0
        """The number of entries so far, with those that have been dropped."""
        self._entries: deque[tuple[bytes, int]] = deque()
        """Each entry as JSON, and the number of words that it counts for."""
        self._words = 0
        self._last: TimedWord | None = None
        self._paragraph_words = 0

    def add(self, update: Update, timed: Sequence[TimedWord], committed_at: float) -> None:
        """`timed` begins with the update's committed words, as a viewer sees them."""
        if not (update.committed or update.corrections or update.closed):
            return
        entry = {
            "id": fingerprint(update),
            "at": round(committed_at * 1000),
            "run": update.run,
            "index": update.index,
            "next": None if update.closed else update.index + len(update.committed),
            "words": list(self._shown(update, timed)),
        }
        if update.corrections:
            entry["corrections"] = [_correction(correction) for correction in update.corrections]
        size = max(1, len(update.committed))
        self._entries.append((msgspec.json.encode(entry), size))
        self.count, self._words = self.count + 1, self._words + size

    def trim(self, kept_words: int) -> None:
        while self._entries and self._words - self._entries[0][1] >= kept_words:
            self._words -= self._entries.popleft()[1]

    def since(self, count: int) -> list[msgspec.Raw]:
        """The entries after the first `count`, as far as they are still kept."""
        newest_first = islice(reversed(self._entries), self.count - count)
        return [msgspec.Raw(entry) for entry, _ in newest_first][::-1]

    def _shown(self, update: Update, timed: Sequence[TimedWord]) -> Iterator[Json]:
        visible = [
            (index, word) for index, word in enumerate(update.committed, update.index) if displayed([word])
        ]
        for position, ((index, restored), word) in enumerate(zip(visible, timed, strict=False)):
            item: Json = {"index": index, "text": word.text + " " * (not word.join)}
            if restored.scripted:
                item["scripted"] = True
            if self._last is None or starts_paragraph(word, self._last, self._paragraph_words):
                item["opens"], self._paragraph_words = True, 0
            if position == 0 or "opens" in item:  # after a gap, any entry may have to open a paragraph
                item |= {"time": word.start // 1000, "speaker": word.speaker}
            self._last, self._paragraph_words = word, self._paragraph_words + 1
            yield item


def spaced(words: Sequence[RestoredWord]) -> str:
    """The words as a viewer sees them, each with the space that follows it."""
    return "".join(word.text + " " * (not word.join) for word in displayed(words))


def _correction(correction: Correction) -> Json:
    return {
        "index": correction.index,
        "replaces": correction.replaces,
        "text": spaced(correction.words),
        "ends": any(word.sentence_end for word in correction.words[-1:]),
    }
