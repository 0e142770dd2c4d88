"""In plain text, line breaks and blank lines are white space like any other."""

from collections.abc import Iterable, Iterator, Sequence

from virgule.errors import InputError
from virgule.formats.transcripts.cues import without_speaker
from virgule.formats.words import TOKEN
from virgule.messages import Hypothesis, Word


class Text:
    """Reads each word as a final with no times."""

    def __init__(self, stream: str) -> None:
        self._stream = stream

    @staticmethod
    def detect(head: Sequence[str]) -> bool:
        """Text is what is left when no other format fits."""
        return False

    def read(self, line: str) -> Iterator[Hypothesis | InputError]:
        speaker, line = without_speaker(line)
        for token in TOKEN.finditer(line):  # one at a time, since a line may be a whole book
            try:
                yield Hypothesis([Word(" ".join(token[0].split()), speaker=speaker)], stream=self._stream)
            except InputError as error:
                yield error

    def finish(self) -> Iterable[Hypothesis]:
        return ()
