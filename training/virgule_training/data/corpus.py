"""Reading the files that training learns from: the corpus format, plain text, subtitles and recordings."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from virgule.errors import InputError
from virgule.formats.files import open_input, read_lines, uncompressed_name
from virgule.formats.recordings import read_file
from virgule.formats.registry import detect_lines
from virgule.formats.transcripts import corpus
from virgule.limits import DOCUMENT_BYTES
from virgule.messages import Word
from virgule.scoring.transcripts import SystemOutput, usable
from virgule_training.data.subtitles import speech_of

_SNIFFED_LINES = 20
_SUBTITLES = ("srt", "vtt")


def read_documents(path: Path, encoding: str | None = None) -> list[corpus.Document]:
    """Read the documents of one file. Its content tells whether it is subtitles, or else its suffix does."""
    with _naming(path):
        with open_input(path) as file:
            lines = (line.raw.strip()[:1000] for line in read_lines(file, encoding, longest=DOCUMENT_BYTES))
            head = list(islice(filter(None, lines), _SNIFFED_LINES))
        format = detect_lines(head) or uncompressed_name(path).suffix.lower().lstrip(".")
        if format in _SUBTITLES:
            cues = usable(read_file(path, format=format, encoding=encoding))
            text = "\n".join(speech_of(word for cue in cues for word in cue.words))
            documents = [corpus.Document.from_text(text)]
        else:
            documents = list(corpus.read_documents(path, encoding))
    return [document for document in documents if document.tokens]


def read_timed_words(path: Path, encoding: str | None = None) -> dict[str, list[Word]]:
    """Read the final words of each stream that has times, from a recogniser's output in any format."""
    output = SystemOutput(str(path))
    with _naming(path):
        output.add_hypotheses(usable(read_file(path, encoding=encoding)))
    streams = {name: [word.source for word in own.words] for name, own in output.streams.items()}
    timed = {name: words for name, words in streams.items() if any(word.start is not None for word in words)}
    if not timed:
        raise InputError(
            f"{path} has no final words with times; save the recogniser's output with word times"
        )
    return timed


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except InputError as error:
        raise InputError(f"{path}{' ' if str(error).startswith('line ') else ': '}{error}") from None
